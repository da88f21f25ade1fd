"""Whether a policy fits the models that are served, and the thresholds that then hold."""

from collections.abc import Collection, Mapping

from tactful.errors import UsageError
from tactful.models.policy.file import CategoryRule, Policy, Rule


def check_fit(policy: Policy, served: Mapping[str, Rule], categories: Collection[str]) -> None:
    """Raises UsageError, with the ways out, unless each rule is for a model that is served."""
    for language, rule in policy.languages.items():
        if language not in served:
            raise UsageError(
                f"The policy has a threshold for {language!r}, which no model serves. "
                f"Give it a --route to {rule.model}, or remove it from the policy."
            )
        if rule.model != served[language].model:
            raise _other_model(language, rule.model, served[language].model)
    models = sorted({rule.model for rule in served.values()})
    for name, category in policy.categories.items():
        if name not in categories:
            known = f"It has {', '.join(categories)}." if categories else "It has none."
            raise UsageError(f"The policy's {name!r} is no category of the model. {known}")
        if category.model not in (None, *models):
            raise _other_model(name, str(category.model), " and ".join(models))


def flag_threshold(rule: CategoryRule | None, own: float) -> float:
    """The score from which a category is flagged, where `own` is the model's threshold."""
    if rule is None:
        return own
    if rule.review is not None:
        return rule.review
    return own if rule.block is None else min(own, rule.block)


def _other_model(subject: str, fitted: str, served: str) -> UsageError:
    return UsageError(
        f"The policy's threshold for {subject!r} was fitted to {fitted}, but {served} is served. "
        "Run `tactful calibrate` again with the same --model and --route, or serve the folder of "
        f"{fitted} with --model (CHANGELOG.md says how to get an earlier built-in model)."
    )
