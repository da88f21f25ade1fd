import gzip
import hashlib
import json

import pytest

from tactful.errors import DataError
from tactful.models.datasets.readers import Example, read_dataset, read_examples
from tactful.models.datasets.splits import split_key


def write(folder, name, *lines, end="\n"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def numbered(prefix, count=200):
    return [f"{n}\t{prefix} {n}\tNOT" for n in range(count)]


def first_byte(example):
    return hashlib.sha1(example.text.replace(" ", "").encode()).digest()[0]


HEADER = "id\ttweet\tsubtask_a"


def test_a_users_file_with_partial_labels(tmp_path):
    path = write(
        tmp_path,
        "labels.csv",
        "ID;Text;Language;Label;B;C",
        "007;one;EN-gb; off ;tin;Grp",
        "2;two;Danish;1;;",
        "3;three;;0",
        "4;four;gr;Offensive;UNT;NULL",
        "5;five;en;;TIN;",
    )
    assert read_examples(path) == [
        Example("one", "en", "OFF", "TIN", "GRP", "007"),
        Example("two", "da", "OFF", None, None, "2"),
        Example("three", None, "NOT", None, None, "3"),
        Example("four", "el", "OFF", "UNT", None, "4"),
        Example("five", "en", None, "TIN", None, "5"),
    ]
    danish = read_examples(path, language="da")
    assert [(example.text, example.lang) for example in danish] == [("two", "da"), ("three", "da")]


def test_gzipped_json_lines_with_numbers_and_booleans_for_labels(tmp_path):
    rows = [{"text": "a<LF>b", "label": label} for label in (1, True, 1.0, 0, False)]
    path = tmp_path / "labels.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    examples = read_examples(path)
    assert [example.a for example in examples] == ["OFF"] * 3 + ["NOT"] * 2
    assert examples[0].text == "a\nb"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("secret,en,2,,", "task A label is not NOT or OFF"),
        ("secret,en,none,,", "task A label is not NOT or OFF"),
        ("secret,en,OFF,1,", "task B label is not UNT or TIN"),
        ("secret,en,NOT,TIN,", "NOT post cannot have"),
        ("secret,en,OFF,UNT,IND", "UNT post cannot have"),
        ("secret,en,,,", "no label"),
        ("a,secret words,OFF,,", "language is not a code"),
        (" ,en,OFF,,", "text is empty"),
        ("secret,secret,en,OFF,,", "this row has 6"),
    ],
)
def test_a_bad_row_is_an_error_with_file_and_line(tmp_path, row, cause):
    path = write(tmp_path, "labels.csv", "text,lang,a,b,c", "fine,en,NOT,,", row)
    with pytest.raises(DataError, match=rf"labels\.csv: line 3: .*{cause}") as raised:
        read_examples(path)
    assert "secret" not in str(raised.value).replace(str(path), "")


def test_many_bad_rows_are_summed_up(tmp_path):
    with pytest.raises(DataError, match=r"line 11: .*\nand 15 more bad rows$"):
        read_examples(write(tmp_path, "labels.csv", "text,label", *["hi,maybe"] * 25))


def test_a_file_without_labels(tmp_path):
    path = write(tmp_path, "posts.csv", "text,verdict", "hi,NOT")
    with pytest.raises(DataError, match="no column named 'label'"):
        read_examples(path)
    assert read_examples(path, require_labels=False) == [Example("hi", None, None, None, None)]


def test_official_test_files_take_their_labels_by_id(tmp_path):
    path = write(tmp_path, "offenseval-tr-testset-v1.tsv", "id\ttweet", '7\t"bir', '8\tiki"')
    with pytest.raises(DataError, match=r"put offenseval-tr-labela-v1\.tsv beside it"):
        read_examples(path)
    write(tmp_path, "offenseval-tr-labela-v1.tsv", "8,OFF", "7,NOT", end="\r\n")
    assert read_examples(path) == [
        Example('"bir', "tr", "NOT", None, None, "7"),
        Example('iki"', "tr", "OFF", None, None, "8"),
    ]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["A0,OFF"], "line 3: the row has no label"),
        (["A0,OFF", "A1,NOT", "A2,NOT"], "1 ids that are not in"),
        (["A0,OFF", "A0,NOT"], "line 2: expected `id,label`"),
    ],
)
def test_a_label_file_must_match_its_posts(tmp_path, labels, cause):
    write(tmp_path, "test_a_tweets.tsv", "id\ttweet", "A0\tone", "A1\ttwo")
    write(tmp_path, "test_a_labels.csv", *labels)
    with pytest.raises(DataError, match=cause):
        read_dataset(tmp_path)


def test_english_test_rows_count_for_their_own_task_only(tmp_path):
    write(tmp_path, "test_b_tweets.tsv", "id\ttweet", "BC0\tone")
    write(tmp_path, "test_b_labels.csv", "BC0,TIN")
    write(tmp_path, "test_c_tweets.tsv", "id\ttweet", "BC0\ttwo")
    write(tmp_path, "test_c_labels.csv", "BC0,GRP")
    write(tmp_path, "x/en.test_c.jsonl", '{"text": "three", "a": "OFF", "b": "TIN", "c": "IND"}')
    assert [(row.text, row.a, row.b, row.c) for row in read_dataset(tmp_path).test] == [
        ("one", None, "TIN", None),
        ("two", None, None, "GRP"),
        ("three", None, None, "IND"),
    ]


def test_only_the_deleted_last_danish_row_is_forgiven(tmp_path, caplog):
    name = "offenseval-da-training-v1.tsv"
    assert len(read_examples(write(tmp_path, name, HEADER, "1\tja\tNOT", "2  [deleted]  NOT"))) == 1
    assert "line 3 has no post" in caplog.text
    with pytest.raises(DataError, match="line 3"):
        read_examples(write(tmp_path, name, HEADER, "1\tja\tNOT", "2  nej  NOT"))


def test_the_key_ignores_mentions_links_case_and_punctuation():
    assert split_key("@USER Straße,\n12! URL https://x.example/a") == "strasse12"
    assert split_key("gu\u0308n") == split_key("gün")
    assert split_key("😂") != split_key("🤢")


def test_a_single_file_is_split_by_the_hash_of_its_keys(tmp_path):
    dataset = read_dataset(write(tmp_path, "my test.tsv", HEADER, *numbered("post")))
    assert len(dataset.train) + len(dataset.dev) + len(dataset.test) == 200
    assert max(map(first_byte, dataset.dev)) < 26 <= min(map(first_byte, dataset.train))
    assert max(map(first_byte, dataset.train)) < 224 <= min(map(first_byte, dataset.test))


def test_given_parts_are_kept_and_overlap_is_dropped_and_reported(tmp_path, caplog):
    write(tmp_path, "train.tsv", HEADER, *numbered("post"))
    write(tmp_path, "validation/a.tsv", HEADER, "1\tfor dev\tNOT")
    write(tmp_path, "posts-test.tsv", HEADER, "1\t@USER POST 7!\tOFF")
    write(tmp_path, ".hidden/junk.csv", "junk")
    write(tmp_path, "README.txt", "junk")
    dataset = read_dataset(tmp_path)
    assert [len(dataset.train), len(dataset.dev), len(dataset.test)] == [199, 1, 1]
    assert dataset.overlap == 1
    assert "dropped 1 training rows" in caplog.text


def test_official_arabic_dev_is_pooled_and_greek_test_is_cut_from_training(tmp_path, caplog):
    write(tmp_path, "ar/offenseval-ar-dev-v1.tsv", HEADER, *numbered("ar"))
    write(tmp_path, "ar/offenseval-ar-test-v1.tsv", "id\ttweet", "1\tar test")
    write(tmp_path, "ar/offenseval-ar-labela-v1.csv", "1,OFF")
    write(tmp_path, "el/offenseval-gr-training-v1.tsv", HEADER, *numbered("el"))
    write(tmp_path, "el/offenseval-gr-test-v1.tsv", "id\ttweet", "1\tel 3", "2\tel test")
    write(tmp_path, "el/offenseval-gr-labela-v1.csv", "1,OFF", "2,OFF")
    arabic, greek = (read_dataset(tmp_path, language=code) for code in ("ar", "el"))
    assert [example.text for example in arabic.test] == ["ar test"]
    assert max(map(first_byte, arabic.dev)) < 26 <= min(map(first_byte, arabic.train))
    assert min(map(first_byte, greek.test)) >= 224
    assert len(greek.train) + len(greek.dev) + len(greek.test) == 199
    assert "is left out" in caplog.text


def test_no_rows_is_an_error(tmp_path):
    write(tmp_path, "olid-training-v1.0.tsv", HEADER, "1\thello\tNOT")
    with pytest.raises(DataError, match="no labelled rows in language 'da'"):
        read_dataset(tmp_path, language="da")
    with pytest.raises(DataError, match="no labelled rows"):
        read_examples(write(tmp_path, "empty.csv"))


def test_categories_come_as_an_object_or_as_columns_and_a_missing_one_is_unknown(tmp_path):
    rows = [
        {"text": "one", "categories": {"hate": 0.5, "spam": 1, "threat": None}},
        {"text": "two", "a": "NOT", "insult": False},
    ]
    path = write(tmp_path, "labels.jsonl", *map(json.dumps, rows))
    assert [(row.a, row.categories) for row in read_examples(path)] == [
        (None, {"hate": 0.5, "spam": 1}),
        ("NOT", {"insult": 0}),
    ]
    path = write(
        tmp_path, "a.csv", "text;Self harm;spam;categories.scam", "one;x;0,25;", "two;;0;1"
    )
    assert [row.categories for row in read_examples(path, categories=["self_harm", "spam"])] == [
        {"self_harm": 1, "spam": 0.25},
        {"spam": 0, "scam": 1},
    ]
    with pytest.raises(DataError, match="line 2: the 'hate' label is not 0, 1 or a share"):
        read_examples(write(tmp_path, "b.csv", "text,hate", "one,3"))


def test_a_list_of_categories_is_not_dropped_in_silence(tmp_path, caplog):
    path = write(tmp_path, "a.jsonl", '{"text": "one", "a": "OFF", "categories": ["threat"]}')
    assert read_examples(path)[0].categories == {}
    assert "`categories` is ignored" in caplog.text


def test_a_reviewed_row_must_still_say_how_it_was_drawn(tmp_path):
    with pytest.raises(DataError, match="line 2: `drawn` is not random or uncertain"):
        read_examples(write(tmp_path, "a.csv", "text,label,drawn,score_OFF", "one,OFF,,0.5"))


def test_a_split_column_gives_each_rows_part(tmp_path):
    rows = [f"{part} {n},NOT,{part}" for part in ("Train", "validation", "test") for n in range(30)]
    dataset = read_dataset(write(tmp_path, "all.csv", "text,label,split", *rows))
    for part, word in ((dataset.train, "Train"), (dataset.dev, "val"), (dataset.test, "test")):
        assert [row.text.startswith(word) for row in part] == [True] * 30
    with pytest.raises(DataError, match="the split is not train, dev or test"):
        read_dataset(write(tmp_path, "all.csv", "text,label,split", "one,NOT,holdout"))


def test_languages_are_known_by_name(tmp_path):
    names = ["Portuguese", "GERMAN", "Hebrew", "ga", "zh-Hant"]
    path = write(tmp_path, "labels.csv", "text,lang,label", *(f"hi,{name},NOT" for name in names))
    assert [row.lang for row in read_examples(path)] == ["pt", "de", "he", "ga", "zh"]


@pytest.mark.parametrize("column", ["label", "Decision"])
@pytest.mark.parametrize("score", ["score_OFF", "anything"])
def test_beside_a_verdict_only_the_reviewers_columns_are_labels(tmp_path, caplog, column, score):
    path = write(
        tmp_path,
        "reviewed.csv",
        f"text,offense,targeting,target,{score},score_threat,{column},threat",
        "overturned,OFF,TIN,IND,0.9,0.8,NOT,",
        "not reached,OFF,TIN,IND,0.9,0.8,,",
        "missed,NOT,,,0.1,0.0,block,1",
    )
    assert [(row.text, row.a, row.b, row.c, row.categories) for row in read_examples(path)] == [
        ("overturned", "NOT", None, None, {}),
        ("missed", "OFF", None, None, {"threat": 1}),
    ]
    assert "1 of 3 rows have no label" in caplog.text


def test_verdicts_alone_are_refused_and_give_no_labels_where_none_are_needed(tmp_path):
    verdict = {"text": "hi", "offense": "OFF", "targeting": "TIN", "scores": {"OFF": 0.9}}
    verdict["categories"] = {"threat": 0.8}
    path = write(tmp_path, "verdicts.jsonl", json.dumps(verdict))
    with pytest.raises(DataError, match="holds a model's verdicts, which are not labels"):
        read_dataset(path)
    assert not read_examples(path, require_labels=False)[0].has_label
    write(tmp_path, path.name, json.dumps(verdict | {"label": "NOT"}))
    assert [(row.a, row.b, row.categories) for row in read_examples(path)] == [("NOT", None, {})]
    write(tmp_path, path.name, json.dumps(verdict | {"label": "NOT", "decision": "OFF"}))
    with pytest.raises(DataError, match="disagree"):
        read_examples(path)


def test_uncertain_rows_are_never_held_out_nor_copies_of_what_is(tmp_path):
    rows = [f"{kind} {n},NOT,{kind}" for kind in ("random", "uncertain") for n in range(100)]
    copies = [f"Random {n}!,NOT,uncertain" for n in range(100)]
    dataset = read_dataset(write(tmp_path, "reviews.csv", "text,label,drawn", *rows, *copies))
    held_out = dataset.dev + dataset.test
    assert {row.drawn for row in held_out} == {"random"}
    assert dataset.overlap == len(held_out) == 300 - len(held_out) - len(dataset.train)
