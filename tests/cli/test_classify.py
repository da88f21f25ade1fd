import csv
import io
import json
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest

from tactful.cli.main import main
from tactful.events.batches import BATCH_POSTS
from tactful.models.moderator import Moderator
from tests.events.cases import CASES, record_of

COMMAND = [sys.executable, "-m", "tactful", "classify"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def classify(tmp_path, capsys):
    """Runs the command on a file; gives the exit code, stdout and the lines of stderr."""

    def classify(name, content, *flags):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main(["classify", str(path), *flags])
        out, err = capsys.readouterr()
        return code, out, err.replace(f"{tmp_path}/", "").splitlines()

    return classify


def pick(out, *names):
    verdicts = map(json.loads, out.encode().splitlines())
    return [tuple(verdict[name] for name in names) for verdict in verdicts]


def test_verdicts_are_the_moderators_in_input_order(capsys):
    texts = ["what a lovely morning", "you are a stupid idiot", "", "καλημέρα σε όλους"]
    assert main(["classify", *(f"--text={text}" for text in texts)]) == 0
    expected = [
        verdict.to_dict() | {"id": str(number)}
        for number, verdict in enumerate(Moderator.load().moderate(texts), start=1)
    ]
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == expected


def test_every_feed_gives_its_outcome(classify):
    lines = [(record_of(case) or b"").strip() for case in CASES]
    code, out, errors = classify("feed.jsonl", b"\n".join(lines))
    expects = [case["expect"] for case in CASES]
    statuses = dict(pick(out, "id", "status"))
    assert list(statuses) == [
        post_id
        for expect in expects
        for post_id in expect.get("ids", [expect.get("id")])
        if post_id
    ]
    assert all(statuses[e["id"]] == e["status"] for e in expects if "status" in e)
    assert [error.split(": ")[1] for error in errors] == [
        f"line {number}"
        for number, expect in enumerate(expects, start=1)
        if expect.get("outcome") == "dead_letter"
    ]
    assert code == 1


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.txt", "\n\none, two\r\nthree", []),
        ("a.log", "\n\none, two\nthree\n", ["--format", "text"]),
        ("a.jsonl", '\n\n{"text": "one, two"}\n{"id": null, "text": "three"}\n', []),
        ("a.csv", '\nid,text\n,"one, two"\n,three\n', []),
        ("a.tsv", "\nwords\ttext\none, two\tx\nthree\ty\n", ["--text-field", "Words"]),
    ],
)
def test_a_post_without_an_id_takes_its_line_number(classify, name, content, flags):
    code, out, errors = classify(name, content, "--include-text", *flags)
    assert (code, errors) == (0, [])
    assert pick(out, "id", "text") == [("3", "one, two"), ("4", "three")]


def test_bad_lines_are_reported_and_the_rest_is_labelled(classify):
    rows = [b"id,text", b"007,hi", b"9.1E+18,secret", b"3,secret \xe6", b"4," + b"secret" * 20_000]
    code, out, errors = classify("a.csv", b"\n".join([*rows, b"9100000000000000001,hi"]))
    assert pick(out, "id") == [("007",), ("9100000000000000001",)]
    assert [(error[:14], error.split()[-1]) for error in errors] == [
        ("a.csv: line 3:", "(invalid_id)"),
        ("a.csv: line 4:", "(invalid_utf8)"),
        ("a.csv: line 5:", "(too_large)"),
    ]
    assert "secret" not in str(errors)
    assert code == 1


def test_csv_output_holds_no_formula(classify):
    event = {"id": "=1", "text": '=HYPERLINK("x")\nhi', "user": "@ann"}
    flags = ["--output-format", "csv", "--include-text", "--keep-field", "user"]
    _, out, _ = classify("a.jsonl", json.dumps(event), *flags)
    (row,) = csv.DictReader(io.StringIO(out))
    assert (row["id"], row["text"], row["fields.user"]) == ("'=1", "'" + event["text"], "'@ann")
    assert 0 <= float(row["score_OFF"]) <= 1


def test_wrong_use_exits_2(classify, tmp_path):
    assert main(["classify", str(tmp_path / "absent.csv")]) == 2
    assert main(["classify", str(tmp_path)]) == 2
    assert classify("posts.ods", b"PK")[0] == 2
    assert classify("a.txt", "hi", "--only", "type=post")[0] == 2
    assert classify("a.jsonl", "", "--only", "post")[0] == 2


def test_a_table_takes_the_same_field_flags(classify):
    table = "kind,title,body,truncated\nlike,,,\npost,Hello,good morning to you,TRUE\n"
    flags = ["--text-field=title", "--text-field=body", "--only=kind=post", "--include-text"]
    code, out, errors = classify("a.csv", table, *flags)
    assert (code, pick(out, "id", "text")) == (0, [("3", "Hello\n\ngood morning to you")])
    assert pick(out, "status") == [("truncated",)]
    assert errors == ["a.csv: skipped by --only: 1; posts left: 1"]


@pytest.mark.parametrize(
    ("redirection", "code", "message"),
    [
        ("--text hi > /dev/full", 1, "cannot write the output: No space left on device"),
        ("--text hi >&-", 1, "cannot write the output: it is closed"),
        ("<&-", 2, "standard input is closed; give a FILE"),
    ],
)
def test_a_stream_that_does_not_work_is_one_line(redirection, code, message):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    done = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND], capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (code, f"tactful: {message}\n")


def test_a_text_is_judged_on_the_cpu_whatever_the_machine_has(monkeypatch):
    devices, start = [], Moderator.__init__

    def watched(self, options):
        devices.append(options.device)
        start(self, options)

    monkeypatch.setattr(Moderator, "__init__", watched)
    assert (main(["classify", "--text", "hi"]), devices) == (0, ["cpu"])


def test_a_file_goes_in_full_batches_in_order_and_is_never_held_whole(classify, monkeypatch):
    moderate, write, sizes, written = Moderator.moderate, sys.stdout.buffer.write, [], []

    def watched(self, posts):
        sizes.append(len(posts))
        assert len(sizes) - len(written) <= 5
        return moderate(self, posts)

    monkeypatch.setattr(Moderator, "moderate", watched)
    monkeypatch.setattr(sys.stdout.buffer, "write", lambda data: written.append(write(data)))
    count = 7 * BATCH_POSTS + 1
    _, out, _ = classify("a.jsonl", '{"text": ""}\n' * count, "--threads=2")
    assert sorted(sizes) == [1] + [BATCH_POSTS] * 7
    assert pick(out, "id") == [(str(number + 1),) for number in range(count)]


def test_a_slow_pipe_gets_each_verdict_and_a_closed_one_ends_the_run_quietly():
    with subprocess.Popen([*COMMAND, "-"], bufsize=0, **PIPES) as process:
        for number in ("1", "2"):
            process.stdin.write(b'{"text": "good morning"}\n')
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["id"] == number
        process.stdout.close()
        process.stdin.write(b'{"text": "nobody is listening"}\n')
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_progress_is_shown_on_a_terminal_and_kept_out_of_the_output(tmp_path):
    (tmp_path / "a.txt").write_text("hello\n" * 3)
    screen, terminal = pty.openpty()
    try:
        command = [*COMMAND, str(tmp_path / "a.txt")]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)
        os.write(terminal, b"END")
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
    assert b"3 posts" in shown
    assert pick(done.stdout.decode(), "id") == [("1",), ("2",), ("3",)]


def test_csv_columns_follow_the_model_and_the_policy(classify, tmp_path):
    (tmp_path / "policy.json").write_text('{"format_version": 2, "terms": {"deny": ["ferry"]}}')
    posts, policy = (
        "you stupid fucking idiot\nthe ferry is late\n",
        f"--policy={tmp_path}/policy.json",
    )
    rows = csv.DictReader(io.StringIO(classify("a.txt", posts, policy, "--output-format=csv")[1]))
    verdicts = [json.loads(line) for line in classify("a.txt", posts, policy)[1].splitlines()]
    assert (bool(verdicts[0]["flags"]), verdicts[1]["term"]) == (True, "ferry")
    for row, verdict in zip(rows, verdicts, strict=True):
        scores = {name: float(row[f"score_{name}"]) for name in verdict["categories"]}
        assert (scores, row["flags"].split()) == (verdict["categories"], verdict["flags"])
        for name in ("action", "policy", "term"):
            assert row[name] == verdict.get(name, "")
