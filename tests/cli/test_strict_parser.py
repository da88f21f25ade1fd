import argparse

import pytest

from tactful.cli.main import main
from tactful.cli.strict_parser import StrictParser


@pytest.mark.parametrize(
    "command",
    [
        "classify --id-field secret-a --id-field secret-b",
        "worker --input-topic secret-a --input-t=secret-b",
        "explain hi --lang secret-a --lang secret-b",
    ],
)
def test_a_repeated_flag_is_refused_and_not_dropped(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    error = capsys.readouterr().err.splitlines()[-1]
    assert "given more than once" in error
    assert "secret" not in error


@pytest.mark.parametrize("flags", ["--size 1 --size 2", "--fast --no-fast", "--at a --at b c"])
def test_groups_and_subparsers_refuse_too(flags):
    with pytest.raises(SystemExit, match="2"):
        nested().parse_args(["run", *flags.split()])


def test_a_repeat_that_loses_nothing_is_taken():
    args = nested().parse_args(["run", "--size=1", "--size=1", "--no-fast", "--no-fast"])
    assert (args.size, args.fast) == (1, False)


def nested():
    parser = StrictParser()
    group = parser.add_subparsers().add_parser("run").add_argument_group()
    group.add_argument("--size", type=int, default=3)
    group.add_argument("--fast", action=argparse.BooleanOptionalAction, default=True)
    group.add_argument("--at", nargs="+")
    return parser
