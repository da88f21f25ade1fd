"""A quick model, and a slow one for the posts that the first is unsure of or cannot read."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from tactful.errors import BundleError
from tactful.models.clock import StageClock
from tactful.models.scoring.classifier import Classifier, Floats
from tactful.models.scoring.composite import Composite

# A post is escalated if its odds of OFF are within this factor of the threshold's.
MARGIN: Final = 4.0


class Escalation(Composite):
    """Both models are calibrated, so the first one's thresholds serve for either's scores."""

    def __init__(self, id: str, first: Classifier, second: Classifier) -> None:
        if first.manifest.heads != second.manifest.heads:
            raise BundleError(f"--escalate-to: {second.id} has other labels than {first.id}.")
        own = first.manifest.languages
        more = {code: one for code, one in second.manifest.languages.items() if code not in own}
        manifest = first.manifest.model_copy(update={"languages": own | more})
        super().__init__(id, manifest, [first, second])
        self._first, self._second = first, second

    def normalize(self, text: str, language: str) -> str:
        reader = self._reader(language)
        return reader.normalize(self._cleaned_for(reader, [text])[0], language)

    def salience(self, words: Sequence[str], language: str) -> Floats | None:
        reader = self._reader(language)
        return reader.salience(self._cleaned_for(reader, words), language)

    def score(
        self,
        texts: Sequence[str],
        languages: Sequence[str],
        targets_from: Floats,
        clock: StageClock,
    ) -> Floats:
        scheme = self.manifest.scheme
        scores = np.full((len(texts), len(scheme.labels)), np.nan)

        def ask(model: Classifier, wanted: Sequence[bool]) -> Floats:
            known = model.manifest.languages
            rows = [at for at, code in enumerate(languages) if wanted[at] and code in known]
            answers = np.full_like(scores, np.nan)
            if rows:
                cleaned = self._cleaned_for(model, [texts[row] for row in rows])
                codes = [languages[row] for row in rows]
                answers[rows] = model.score(cleaned, codes, targets_from[rows], clock)
            return np.where(np.isnan(answers), scores, answers)

        scores = ask(self._first, [True] * len(texts))
        offense = scores[:, scheme.column("OFF")]
        thresholds = np.array([self.manifest.languages[code].threshold for code in languages])
        for_off, for_not = offense * (1 - thresholds), (1 - offense) * thresholds
        # False for NaN, which is where the first model lacks the language.
        is_sure = (for_off > MARGIN * for_not) | (for_not > MARGIN * for_off)
        return ask(self._second, (~is_sure).tolist())

    def _reader(self, language: str) -> Classifier:
        return self._first if language in self._first.manifest.languages else self._second
