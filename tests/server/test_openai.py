"""OpenAI's moderation API, through its own clients."""

import json
import os
import subprocess
from pathlib import Path

import openai
import pytest
from openai.types import ModerationCreateResponse

from tests.deploy.tools import find_tool
from tests.server.process import KEY, OPENAI

NOT_JUDGED = {"illicit", "illicit/violent", "self-harm/instructions", "sexual/minors"} | {
    "violence/graphic"
}


def moderate(server, input, key=KEY):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0) as client:
        response = client.moderations.create(model="omni-moderation-latest", input=input)
    return response.to_dict()["results"]


def true_keys(mapping):
    return {name for name, value in mapping.items() if value}


def test_the_answer_fits_the_clients_own_types(server):
    answer = server.judge("hate=0.9 threat=0.6 sexual=0.2", OPENAI).json
    assert ModerationCreateResponse.model_validate(answer, strict=True).to_dict() == answer
    assert answer["model"] == "stand-in@0"
    [result] = answer["results"]
    assert result["category_scores"] == dict.fromkeys(NOT_JUDGED, 0) | {
        **{"harassment": 0.9, "harassment/threatening": 0.6, "hate": 0.9, "hate/threatening": 0.6},
        **{"self-harm": 0.01, "self-harm/intent": 0.01, "sexual": 0.2, "violence": 0.6},
    }
    applied = result["category_applied_input_types"]
    assert applied.keys() - true_keys(applied) == NOT_JUDGED


def test_each_string_gets_its_own_result(server):
    expected = {
        "hello": (False, set()),
        "insult=0.9": (True, {"harassment"}),
        "hate=0.9": (True, {"harassment", "hate"}),
        "self_harm=0.9": (True, {"self-harm", "self-harm/intent"}),
        "profanity=0.9": (False, set()),
        "OFF=0.9": (True, set()),
        "profanity=0.9 action=block": (True, set()),
        "sexual=0.9 action=allow": (False, {"sexual"}),
    }
    results = moderate(server, list(expected))
    found = [(result["flagged"], true_keys(result["categories"])) for result in results]
    assert found == list(expected.values())


def test_a_string_or_text_parts_get_one_result(server):
    parts = [{"type": "text", "text": text} for text in ("hello", "", "threat=0.9")]
    [result] = moderate(server, parts)
    assert result["flagged"]
    assert moderate(server, "threat=0.9") == [result]


@pytest.mark.parametrize(
    ("input", "code", "words"),
    [
        (["hello", "foreign=ru"], "unsupported_language", "Input 1 is in a language"),
        ("", "empty", "no text"),
        ([], "invalid_request", "at least 1"),
        (
            [{"type": "text", "text": "hi"}, {"type": "image_url", "image_url": {"url": "data:,"}}],
            "invalid_request",
            "cannot judge an image",
        ),
    ],
)
def test_what_cannot_be_judged_is_an_error(server, input, code, words):
    with pytest.raises(openai.BadRequestError, match=words) as raised:
        moderate(server, input)
    assert (raised.value.code, raised.value.type) == (code, "invalid_request_error")


@pytest.mark.parametrize("choice", ["flag", "pass"])
def test_an_unjudged_post_can_get_a_result_with_no_category_applied(start, choice):
    server = start(openai_unjudged=choice).wait_until_ready()
    foreign, rude = moderate(server, ["foreign=ru", "insult=0.9"])
    assert (foreign["flagged"], rude["flagged"]) == (choice == "flag", True)
    assert true_keys(foreign["category_applied_input_types"]) == set()


def test_a_model_with_no_categories_is_an_error(start):
    with pytest.raises(openai.BadRequestError, match="judges none"):
        moderate(start(stand_in={"categories": []}).wait_until_ready(), "OFF=0.9")


def test_a_wrong_key_is_an_authentication_error(server):
    with pytest.raises(openai.AuthenticationError) as raised:
        moderate(server, "hello", key="wrong")
    assert raised.value.code == "invalid_api_key"


def test_the_javascript_client(server):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    modules = cache / "tactful/tools/node/node_modules"
    if not (modules / "openai").exists():
        pytest.skip("the openai package for Node.js is missing; see .ci/install-tools")
    script = Path(__file__).with_name("openai_client.cjs")
    command = [find_tool("node"), script, f"{server.url}/v1", KEY]
    output = subprocess.check_output(command, env={"NODE_PATH": str(modules)})
    assert json.loads(output) == {"violence": [False, True], "refusal": "unsupported_language"}
