"""Puts fitted thresholds into the policy that a user already has."""

from collections.abc import Collection, Mapping
from typing import Any

from tactful.models.evaluation.calibration.policy_fitting import Calibration, Targets
from tactful.models.policy.file import CategoryRule, Policy, Rule


def for_served_models(
    policy: Policy, served: Mapping[str, Rule], categories: Collection[str]
) -> tuple[Policy, list[str]]:
    """The policy without what was made for other models, and the names of those rules."""
    models = {rule.model for rule in served.values()}
    languages = {
        code: rule
        for code, rule in policy.languages.items()
        if code in served and rule.model == served[code].model
    }
    kept = {}
    for name, rule in policy.categories.items():
        if name in categories and rule.model in (None, *models):
            kept[name] = rule
        elif name in categories and rule.action:
            kept[name] = CategoryRule(action=rule.action)
    lost = [code for code in policy.languages if code not in languages]
    lost += [name for name, rule in policy.categories.items() if kept.get(name) != rule]
    return policy.model_copy(update={"languages": languages, "categories": kept}), lost


def merge(old: Policy, calibration: Calibration) -> Policy | None:
    """`old` with each threshold that was fitted in place of its own. None if none was."""
    languages = {
        code: _updated(old.languages.get(code), each.rule, "threshold")
        for code, each in calibration.languages.items()
        if each.rule
    }
    categories = {
        name: _updated(old.categories.get(name), each.rule, "review")
        for name, each in calibration.categories.items()
        if each.rule
    }
    if not languages and not categories:
        return None
    targets = calibration.targets
    fields: dict[str, Any] = {
        "languages": old.languages | languages,
        "fitted_for": targets.model_dump(include=set(Targets.model_fields), exclude_none=True),
    }
    # Format 2 always gives actions, so one threshold for each language stays format 1.
    if old.format_version == 1 and not categories and not targets.wants_actions:
        return Policy(format_version=1, **fields)
    fields |= {"categories": old.categories | categories, "terms": old.terms}
    return Policy(format_version=2, **fields)


def _updated(old: Rule | CategoryRule | None, new: Rule | CategoryRule, lower: str) -> Any:
    """A threshold that was not fitted stays, and gives way only to keep the two in order."""
    fields = (old.model_dump(exclude_none=True) if old else {}) | new.model_dump(exclude_none=True)
    if fields.get(lower, 0) > fields.get("block", 1):
        fields[lower] = fields["block"] = fields[lower] if new.block is None else new.block
    return type(new)(**fields)
