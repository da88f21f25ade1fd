"""`POST /v1alpha1/comments:analyze`."""

import re
from collections.abc import Collection
from typing import NamedTuple

from tactful.events.markup import html_to_text
from tactful.posts import Post, Verdict
from tactful.server.apis.base import Api, Model
from tactful.server.apis.mappings import (
    OTHER_PERSPECTIVE_ATTRIBUTES,
    PERSPECTIVE_ATTRIBUTES,
    AnyOf,
    scores_of,
)
from tactful.server.apis.perspective.errors import (
    GoogleError,
    PerspectiveError,
    unsupported_language,
    word_error,
)
from tactful.server.apis.perspective.messages import (
    AnalyzeCommentRequest,
    AnalyzeCommentResponse,
    AttributeScores,
    Score,
    SpanScore,
    decode,
)
from tactful.server.apis.perspective.sentences import Sentence, sentences, utf16_length


class _Attribute(NamedTuple):
    name: str
    mapping: AnyOf
    threshold: float


_ScoredSpan = tuple[Sentence, dict[str, float]]


async def _analyze(request: AnalyzeCommentRequest, model: Model) -> AnalyzeCommentResponse:
    if not (request.comment and (comment := request.comment.text)):
        raise _empty_comment()
    if not request.requested_attributes:
        raise PerspectiveError("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")
    is_html, declared = request.comment.type == "HTML", request.languages or []
    hint = declared[0] if len(declared) == 1 else None
    text = html_to_text(comment) if is_html else comment
    [verdict] = await model.moderate([Post(text, lang=hint)])
    if verdict.status == "empty":
        raise _empty_comment()

    scores = scores_of(verdict)
    attributes = _attributes(request, scores or model.categories, verdict.model)
    foreign = [
        code for code in declared if re.split("[-_]", code.lower())[0] not in model.languages
    ]
    detected = [verdict.language] if verdict.language else []
    response: AnalyzeCommentResponse = {
        "attributeScores": {},
        "languages": declared or detected,
        "detectedLanguages": detected,
    }
    if request.client_token:
        response["clientToken"] = request.client_token
    if scores is None or foreign:
        if request.drop_unsupported_attributes:
            return response
        raise _language_error(attributes[0].name, foreign, detected)

    if request.span_annotations:
        spans = await _score_sentences(comment, is_html, verdict, model)
    else:  # Perspective gives one span for the whole comment, and clients read it.
        spans = [(Sentence(comment, 0, utf16_length(comment)), scores)]
    for attribute in attributes:
        if found := _attribute_scores(attribute, scores, spans):
            response["attributeScores"][attribute.name] = found
    return response


def _attributes(
    request: AnalyzeCommentRequest, categories: Collection[str], model_id: str
) -> list[_Attribute]:
    """The requested attributes that these categories can answer."""
    attributes = []
    for name, parameters in (request.requested_attributes or {}).items():
        plain_name = name.removesuffix("_EXPERIMENTAL")
        mapping = PERSPECTIVE_ATTRIBUTES.get(plain_name)
        if mapping and mapping.is_judged_by(categories):
            threshold = parameters.score_threshold if parameters else None
            attributes.append(_Attribute(name, mapping, threshold or 0))
        elif not mapping and plain_name not in OTHER_PERSPECTIVE_ATTRIBUTES:
            raise PerspectiveError("INVALID_REQUEST", f"Unknown requested attribute: {name}")
        elif not request.drop_unsupported_attributes:
            # Not the language error: many clients answer that one by taking the score as 0.
            raise PerspectiveError(
                "INVALID_REQUEST",
                f"The model {model_id} does not judge {name}."
                " Leave it out, or set dropUnsupportedAttributes.",
            )
    return attributes


async def _score_sentences(
    comment: str, is_html: bool, whole: Verdict, model: Model
) -> list[_ScoredSpan]:
    """A sentence that cannot be judged gets no span."""
    parts = sentences(comment, is_html=is_html)
    posts = [Post(html_to_text(p.text) if is_html else p.text, lang=whole.language) for p in parts]
    verdicts = (
        await model.moderate(posts, counted=False) if len(parts) > 1 else [whole] * len(parts)
    )
    scored = zip(parts, map(scores_of, verdicts), strict=True)
    return [(part, scores) for part, scores in scored if scores]


def _attribute_scores(
    attribute: _Attribute, whole: dict[str, float], spans: list[_ScoredSpan]
) -> AttributeScores:
    def score(scores: dict[str, float]) -> Score | None:
        if not attribute.mapping.is_judged_by(scores):  # --route gave the span another model.
            return None
        value = attribute.mapping.of(scores)
        return {"value": value, "type": "PROBABILITY"} if value >= attribute.threshold else None

    found: AttributeScores = {}
    span_scores: list[SpanScore] = [
        {"begin": span.begin, "end": span.end, "score": own}
        for span, scores in spans
        if (own := score(scores))
    ]
    if span_scores:
        found["spanScores"] = span_scores
    if summary := score(whole):
        found["summaryScore"] = summary
    return found


def _empty_comment() -> PerspectiveError:
    return PerspectiveError("COMMENT_EMPTY", "Comment must be non-empty.")


def _language_error(attribute: str, requested: list[str], detected: list[str]) -> PerspectiveError:
    if requested:
        return unsupported_language(attribute, "requested", requested)
    if detected:
        return unsupported_language(attribute, "detected", detected)
    return PerspectiveError("LANGUAGE_DETECTION_FAILED", "Unable to detect language")


PERSPECTIVE = Api(
    name="perspective",
    path="/v1alpha1/comments:analyze",
    summary="Perspective's AnalyzeComment",
    request=AnalyzeCommentRequest,
    response=AnalyzeCommentResponse,
    error=GoogleError,
    answer=_analyze,
    word_error=word_error,
    decode=decode,
)
