"""Perspective's API, through Google's own client."""

import gzip
import json

import httplib2
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from hypothesis import given
from hypothesis import strategies as st

from tactful.server.apis.mappings import PERSPECTIVE_ATTRIBUTES
from tactful.server.apis.perspective.messages import decode
from tactful.server.apis.perspective.sentences import MAX_SPANS, sentences
from tests.server.process import ANALYZE, KEY, body_for


def analyzer(server, key=KEY):
    client = discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{server.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        # With no transport of its own, the library may go looking for Google credentials.
        http=httplib2.Http(proxy_info=None),
    )

    def analyze(text, attributes=("TOXICITY",), type=None, **fields):
        if not isinstance(attributes, dict):
            attributes = {name: {} for name in attributes}
        body = {"comment": {"text": text, "type": type}, "requestedAttributes": attributes}
        with client:
            return client.comments().analyze(body=body | fields).execute()

    return analyze


@pytest.fixture(scope="module")
def analyze(server):
    return analyzer(server)


def summaries(response):
    return {name: one["summaryScore"]["value"] for name, one in response["attributeScores"].items()}


def refusal(analyze, *arguments, **fields):
    with pytest.raises(HttpError) as raised:
        analyze(*arguments, **fields)
    error = json.loads(raised.value.content)["error"]
    assert error["code"] == raised.value.status_code
    return error


def test_the_answer_has_perspectives_shape(analyze):
    ignored = {"doNotStore": True, "sessionId": "s", "context": {"entries": [{"text": "x"}]}}
    score = {"value": 0.9, "type": "PROBABILITY"}
    assert analyze("😀 insult=0.9", languages=["en-GB"], clientToken="t", **ignored) == {
        "attributeScores": {
            "TOXICITY": {
                "spanScores": [{"begin": 0, "end": 13, "score": score}],
                "summaryScore": score,
            }
        },
        "languages": ["en-GB"],
        "detectedLanguages": ["en"],
        "clientToken": "t",
    }


def test_each_attribute_follows_its_categories(analyze):
    text = "OFF=0.95 insult=0.9 profanity=0.6 threat=0.3 hate=0.2 sexual=0.1"
    assert summaries(analyze(text, [*PERSPECTIVE_ATTRIBUTES, "THREAT_EXPERIMENTAL"])) == {
        **{"TOXICITY": 0.95, "SEVERE_TOXICITY": 0.6, "INSULT": 0.9, "PROFANITY": 0.6},
        **{"THREAT": 0.3, "IDENTITY_ATTACK": 0.2, "SEXUALLY_EXPLICIT": 0.1},
        "THREAT_EXPERIMENTAL": 0.3,
    }


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("PLAIN_TEXT", "Hi 😀😀.  So insult=0.8!\n "),
        ("HTML", '<p title="a. threat=0.9">Hi 😀😀.</p> <p>So insult=0.8!</p>'),
    ],
)
def test_spans_are_sentences_in_utf16_units(analyze, type, text):
    scores = analyze(text, type=type, spanAnnotations=True)["attributeScores"]["TOXICITY"]
    units = text.encode("utf-16-le")
    assert [
        (units[2 * span["begin"] : 2 * span["end"]].decode("utf-16-le"), span["score"]["value"])
        for span in scores["spanScores"]
    ] == [("Hi 😀😀.", 0.02), ("So insult=0.8!", 0.8)]
    assert scores["summaryScore"]["value"] == 0.8


def test_a_comment_counts_as_one_post_however_many_sentences(server, analyze):
    before = server.metric("tactful_posts_total")
    analyze("One. Two. Three.", spanAnnotations=True)
    assert server.metric("tactful_posts_total") == before + 1


def test_scores_below_a_threshold_are_left_out(analyze):
    attributes = {name: {"scoreThreshold": 0.8} for name in ("INSULT", "THREAT")}
    found = analyze("Hello. insult=0.8", attributes, spanAnnotations=True)["attributeScores"]
    assert list(found) == ["INSULT"]
    assert [span["begin"] for span in found["INSULT"]["spanScores"]] == [7]


@pytest.mark.parametrize(
    ("text", "fields", "error_type"),
    [
        ("", {}, "COMMENT_EMPTY"),
        ("<p> </p>", {"type": "HTML"}, "COMMENT_EMPTY"),
        ("a" * 100_001, {}, "COMMENT_TOO_LONG"),
        ("hi", {"attributes": []}, "NO_REQUESTED_ATTRIBUTES"),
        ("foreign=", {}, "LANGUAGE_DETECTION_FAILED"),
        ("hi", {"attributes": ["FLIRTATION"]}, "INVALID_REQUEST"),
        ("hi", {"attributes": ["TOXICTY"], "dropUnsupportedAttributes": True}, "INVALID_REQUEST"),
        ("hi", {"attributes": {"TOXICITY": {"scoreType": "RAW"}}}, "INVALID_REQUEST"),
        ("hi", {"attributes": {"TOXICITY": {"scoreThreshold": float("nan")}}}, "INVALID_REQUEST"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_have_googles_types(analyze, text, fields, error_type):
    error = refusal(analyze, text, **fields)
    assert (error["code"], error["status"]) == (400, "INVALID_ARGUMENT")
    assert error["details"][0]["errorType"] == error_type


@pytest.mark.parametrize(
    ("text", "languages", "named"),
    [("foreign=ru", ["en"], "detectedLanguages"), ("hi", ["en", "ru"], "requestedLanguages")],
)
def test_a_language_that_cannot_be_judged_gets_no_score(analyze, text, languages, named):
    error = refusal(analyze, text, languages=languages)
    assert error["message"] == "Attribute TOXICITY does not support request languages: ru"
    assert error["details"] == [
        {
            "@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error",
            "errorType": "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            "languageNotSupportedByAttributeError": {named: ["ru"], "attribute": "TOXICITY"},
        }
    ]
    assert summaries(analyze(text, languages=languages, dropUnsupportedAttributes=True)) == {}


def test_a_model_with_no_categories_scores_only_toxicity(start):
    analyze = analyzer(start(stand_in={"categories": []}).wait_until_ready())
    asked = ["TOXICITY", "SEVERE_TOXICITY", "SPAM"]
    assert "does not judge SEVERE_TOXICITY" in refusal(analyze, "OFF=0.9", asked)["message"]
    assert summaries(analyze("OFF=0.9", asked, dropUnsupportedAttributes=True)) == {"TOXICITY": 0.9}


def test_keys_are_refused_as_google_refuses_them(server):
    wrong, missing = (refusal(analyzer(server, key), "hi") for key in ("wrong", None))
    assert (wrong["code"], wrong["details"][0]["reason"]) == (400, "API_KEY_INVALID")
    assert (missing["code"], missing["status"]) == (403, "PERMISSION_DENIED")


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b'{comment: {text: "a: \\" b: OFF=0.9"},\n requestedAttributes: {TOXICITY:{}} }', {}),
        (b'{"comment": {"text": "OFF=0.9"}, "requested_attributes": {"TOXICITY": null}}', {}),
        (
            gzip.compress(json.dumps(body_for(ANALYZE, "OFF=0.9")).encode()),
            {"Content-Encoding": "gzip"},
        ),
    ],
    ids=["bare names", "snake case", "gzip"],
)
def test_other_bodies_that_google_takes(server, body, headers):
    answer = server.request(ANALYZE, body, key=None, headers=headers | {"X-Goog-Api-Key": KEY})
    assert summaries(answer.json) == {"TOXICITY": 0.9}


def test_discovery_sends_clients_back_through_their_proxy(server):
    headers = {"Host": "moderation.example", "X-Forwarded-Proto": "https"}
    document = server.request("/$discovery/rest", method="GET", headers=headers).json
    assert document["rootUrl"] == "https://moderation.example/"
    assert "auth" not in document


@given(st.text('ab:"\\{, é\n'))
def test_quoting_bare_names_never_changes_a_text(text):
    assert decode(f"{{text: {json.dumps(text)}}}".encode()) == {"text": text}


@given(st.text("a😀.! \n", max_size=40), st.sampled_from([1, 500]))
def test_sentences_are_few_and_cover_the_comment(text, copies):
    comment = text * copies
    found, units = sentences(comment, is_html=False), comment.encode("utf-16-le")
    assert len(found) <= MAX_SPANS
    assert "".join("".join(one.text for one in found).split()) == "".join(comment.split())
    assert all(units[2 * one.begin : 2 * one.end].decode("utf-16-le") == one.text for one in found)
