"""The thresholds and terms in force: the models' own, with a policy's over them."""

from collections.abc import Mapping

from msgspec import UNSET

from tactful.models.options import ModeratorOptions
from tactful.models.policy.actions import action_for
from tactful.models.policy.file import Policy, Rule
from tactful.models.policy.fit import check_fit, flag_threshold
from tactful.models.policy.terms import Reading, Terms
from tactful.models.scoring.classifier import Classifier
from tactful.models.verdicts import Thresholds
from tactful.posts import Verdict


class Ruleset:
    """It never changes, so a batch that holds one is judged by one policy throughout."""

    def __init__(
        self,
        classifiers: Mapping[str, Classifier],
        options: ModeratorOptions,
        policy: Policy | None = None,
        policy_id: str | None = None,
    ) -> None:
        """`classifiers` has one for each language. Raises UsageError if the policy does not fit."""
        self.policy_id = policy_id
        self.languages = {
            code: Rule(model=one.id, threshold=one.manifest.languages[code].threshold)
            for code, one in classifiers.items()
        }
        own: dict[str, float] = {}
        for classifier in classifiers.values():
            for name, threshold in classifier.manifest.category_thresholds.items():
                own.setdefault(name, threshold)
        self.terms: Terms | None = None
        if policy:
            check_fit(policy, self.languages, own)
            self.languages |= policy.languages
            if policy.terms.allow or policy.terms.deny:
                self.terms = Terms(policy.terms.allow, policy.terms.deny)
        self._gives_actions = policy is not None and policy.gives_actions
        self._category_rules = rules = policy.categories if policy else {}
        self.categories = {name: flag_threshold(rules.get(name), own[name]) for name in own}
        self.thresholds = {
            code: Thresholds(one, code, self.languages[code].threshold, rules, options)
            for code, one in classifiers.items()
        }
        self.allows = any(one.allowed_kinds for one in self.thresholds.values())

    def finish(
        self, verdict: Verdict, scored_as: str, reading: Reading | None, *, may_allow: bool
    ) -> None:
        """Adds the policy's part to the model's verdict. `scored_as` is "" if there was none."""
        verdict.policy = self.policy_id or UNSET
        denied = reading.denied if reading else None
        if denied:
            # The score goes with the label, since some clients read nothing else.
            verdict.status, verdict.offense, verdict.scores["OFF"] = "scored", "OFF", 1.0
            verdict.term = denied
        elif reading and reading.allowed and verdict.offense == "NOT":
            verdict.term = reading.allowed
        if self._gives_actions:
            block = self.languages[scored_as].block if scored_as else None
            verdict.action = action_for(
                verdict, block, self._category_rules, denied=bool(denied), may_allow=may_allow
            )
