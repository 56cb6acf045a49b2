import pickle

import pandas as pd
import pytest

from csimnb.trace import Trace, TraceError, parse_sr, read_sr

PROGRAM = """\
0 S P Processor A
1 P P LVT 0
2 P S B запрос 007
3 P E извлечь две  части
4 P P LVT 2.5
9 S R B ответ 1.0
0 S P Processor B
1 S R A запрос 007
1 S P SE.CI.CC.A 1
2 P P LVT 1
3 P S A ответ 1.0
4 P S A ответ 1
"""


@pytest.fixture
def saved(tmp_path):
    def save(content, name="run.sr"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def rows(frame):
    return frame.astype(object).where(frame.notna(), None).values.tolist()


def test_records():
    records = parse_sr(PROGRAM).records
    assert list(records) == [
        *("processor", "realtime", "thread", "command", "peer", "name", "value"),
        *("time", "match", "position"),
    ]
    assert rows(records) == [
        ["A", 1, "P", "P", None, "LVT", "0", 0, None, 0],
        ["A", 2, "P", "S", "B", "запрос", "007", 0, 5, 1],
        ["A", 3, "P", "E", None, "извлечь", "две  части", 0, None, 2],
        ["A", 4, "P", "P", None, "LVT", "2.5", 2.5, None, 3],
        ["A", 9, "S", "R", "B", "ответ", "1.0", 2.5, 8, 6],
        ["B", 1, "S", "R", "A", "запрос", "007", None, 1, 2],
        ["B", 1, "S", "P", None, "SE.CI.CC.A", "1", None, None, 3],
        ["B", 2, "P", "P", None, "LVT", "1", 1, None, 4],
        ["B", 3, "P", "S", "A", "ответ", "1.0", 1, 4, 5],
        ["B", 4, "P", "S", "A", "ответ", "1", 1, None, 6],
    ]


def test_messages_include_the_unmatched_of_both_kinds():
    trace = parse_sr(PROGRAM + "5 S R nobody hello NA\n")
    assert rows(trace.messages[["sender", "receiver", "value", "send", "receive", "matched"]]) == [
        ["A", "B", "007", 1, 5, True],
        ["B", "A", "1.0", 8, 4, True],
        ["B", "A", "1", 9, None, False],
        ["nobody", "B", "NA", None, 10, False],
    ]
    assert repr(trace) == "<Trace: 2 processors, 11 records, 4 messages (2 unmatched)>"


def relettered(text):
    split = (line.split(" ", 3) for line in text.splitlines())
    return "\n".join(" ".join([ms, t.lower(), c.lower(), rest]) for ms, t, c, rest in split)


VARIANTS = {
    "crlf": PROGRAM.replace("\n", "\r\n"),
    "cr": PROGRAM.replace("\n", "\r"),
    "bom": PROGRAM.encode("utf-8-sig"),
    "joined with boms": "\ufeff" + PROGRAM.replace("0 S P Processor B", "\ufeff0 S P Processor B"),
    "utf-16": PROGRAM.encode("utf-16"),
    "utf-16 without a bom": PROGRAM.encode("utf-16-le"),
    "utf-16 big-endian": ("\ufeff" + PROGRAM).encode("utf-16-be"),
    "windows-1251": PROGRAM.replace("\n", "\r\n").encode("cp1251"),
    "tabs": PROGRAM.replace(" P ", "\tP\t").replace(" S ", "\tS\t"),
    "spaces": "  " + PROGRAM.replace("\n", "  \n ").replace(" P ", "   P  "),
    "no-break spaces": PROGRAM.replace(" P ", "\xa0P\xa0"),
    "blank lines": "\n\n" + PROGRAM.replace("\n", "\n \n"),
    "lower-case commands": relettered(PROGRAM),
    "lower-case keywords": PROGRAM.replace("Processor", "processor").replace("LVT", "lvt"),
    "title": "Отчёт моделирования\n2024 run 7\n\n" + PROGRAM,
    "comments": PROGRAM.replace("0 S P Processor B", "# the other side\n0 S P Processor B"),
    "no last newline": PROGRAM.rstrip(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_really_saved_read_alike(saved, variant):
    trace = read_sr(saved(VARIANTS[variant]))
    pd.testing.assert_frame_equal(trace.records, parse_sr(PROGRAM).records)


@pytest.mark.parametrize(
    "value", ["é", "Я", "→→→ ✓✓ ±±", "µs", "日本語", "🙂", "¬(a∧b)∧¬c", "À", "éÉéÉÿ"]
)
@pytest.mark.parametrize("times", [1, 300])
def test_utf8_is_never_taken_for_anything_else(saved, value, times):
    trace = read_sr(saved("0 S P Processor A\n" + f"1 P E x {value}\n" * times))
    assert set(trace.records.value) == {value}


def test_one_russian_line_far_into_a_windows_1251_file(saved):
    filler = "1 P E tick 1\n" * 5000
    text = f"0 S P Processor A\n{filler}2 P E событие 1\n{filler * 2}"
    assert "событие" in set(read_sr(saved(text.encode("cp1251"))).records.name)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("маркер", "cp1251"), ("да", "cp1251"), ("café", "cp1252"), ("Größe", "cp1252")],
)
def test_one_word_tells_the_windows_encodings_apart(saved, word, encoding):
    path = saved(f"0 S P Processor A\n1 P E x {word}\n".encode(encoding))
    assert read_sr(path).records.value[0] == word


def test_a_named_encoding(saved):
    path = saved(PROGRAM.encode("koi8-r"))
    assert read_sr(path, encoding="koi8-r").records.name[1] == "запрос"
    with pytest.raises(TraceError, match=r"run\.sr, line 3: this is not utf-8 text"):
        read_sr(path, encoding="utf-8")
    with pytest.raises(TraceError, match="unknown encoding: klingon"):
        read_sr(path, encoding="klingon")


def test_files_merge_into_one_program(saved):
    first, second = PROGRAM.split("0 S P Processor B")
    trace = read_sr(saved(first, "a.sr"), saved("0 S P Processor B" + second, "b.sr"))
    pd.testing.assert_frame_equal(trace.records, parse_sr(PROGRAM).records)
    assert trace.origin(5).endswith("b.sr, line 2")


def test_a_processor_in_two_files_is_refused(saved):
    with pytest.raises(TraceError, match=r"a\.sr and .*b\.sr both have a section for processor A"):
        read_sr(saved(PROGRAM, "a.sr"), saved(PROGRAM, "b.sr"))


def test_a_section_that_reopens_continues():
    trace = parse_sr(PROGRAM + "0 S P Processor A\n10 S R B ответ 1\n0 S P Processor idle")
    assert trace.processors == ["A", "B", "idle"]
    assert rows(trace.records.loc[[10], ["time", "match"]]) == [[2.5, 9]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1.5 P E a b", "must start with whole milliseconds"),
        ("-1 P E a b", "must start with whole milliseconds"),
        ("9" * 19 + " P E a b", "up to 18 digits"),
        ("1 Q E a b", "thread 'Q', which must be S or P"),
        ("1 P X a b", "command 'X', which must be P, E, S or R"),
        ("1 P PP a b", "command 'PP'"),
        ("1 P", "cut short"),
        ("1 P P", "expected P <variable> <value>"),
        ("1 S P Processor", "expected P <variable> <value>"),
        ("1 P S B", "expected S <receiver> <type> <value>"),
    ],
)
def test_a_broken_line_is_named(line, cause):
    with pytest.raises(TraceError, match=f"cell 3, line 13: .*{cause}"):
        parse_sr(f"0 S P Processor A\n\n{line}\n2 P E a b", "cell 3", first_line=11)


def test_a_command_with_no_value_has_an_empty_one(saved):
    text = "0 S P Processor A\n1 P P idle\n1 P S B marker\n0 S P Processor B\n2 S R A marker"
    for trace in (read_sr(saved(text)), parse_sr(text + " \\{}")):
        assert trace.records.value.tolist() == [""] * 3
        assert trace.messages.matched.tolist() == [True]
    assert read_sr(saved(text + "\n"), partial=True).notes == ()
    assert read_sr(saved(text), partial=True).notes == ("run.sr, line 5 is cut short and left out",)


def test_a_command_needs_a_section():
    with pytest.raises(TraceError, match=r"line 2: '1 P E a b' belongs to no processor"):
        parse_sr("A title\n1 P E a b\n0 S P Processor A")


def test_text_with_no_command_is_refused_but_no_text_is_an_empty_trace():
    with pytest.raises(TraceError, match="No line here is a command"):
        parse_sr("0,S,P,Processor,A")
    empty, full = parse_sr("\n"), parse_sr(PROGRAM)
    assert empty.records.dtypes.equals(full.records.dtypes)
    assert empty.messages.dtypes.equals(full.messages.dtypes)


def test_an_empty_file_among_the_parts_is_pointed_out(saved):
    assert read_sr(saved(PROGRAM), saved("", "c.sr")).notes == ("c.sr is empty",)


def test_what_a_crashed_writer_left_is_read_only_on_request(saved):
    path = saved(PROGRAM.replace("9 S R B ответ 1.0", "9 S R") + "5 P")
    with pytest.raises(TraceError, match=r"run\.sr, line 6: .* partial=True"):
        read_sr(path)
    trace = read_sr(path, partial=True)
    assert len(trace) == 9
    assert trace.notes == tuple(f"run.sr, line {n} is cut short and left out" for n in (6, 13))
    with pytest.raises(TraceError, match="line 3"):
        read_sr(saved(PROGRAM.replace("2 P S B", "2 P ? B")), partial=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_writer_that_died_within_a_letter(saved, encoding):
    path = saved((PROGRAM + "5 P E конец работы").encode(encoding)[:-1])
    with pytest.raises(TraceError, match=r"line 13: .* partial=True"):
        read_sr(path)
    trace = read_sr(path, partial=True)
    pd.testing.assert_frame_equal(trace.records, parse_sr(PROGRAM).records)
    assert trace.notes == ("run.sr, line 13 is cut short and left out",)


def test_a_message_received_before_it_is_sent():
    with pytest.raises(TraceError, match=r"(?s)impossible.*line 4: A: 3 P S A m 1.*line 2: A"):
        parse_sr("0 S P Processor A\n1 S R A m 1\n2 P E x y\n3 P S A m 1")


def test_work_is_rolled_back_when_lvt_goes_back_before_it():
    times = [1, 2, 5, 7, 2, 3]
    trace = parse_sr("0 S P Processor A\n" + "".join(f"1 P P LVT {t}\n1 P E x y\n" for t in times))
    assert trace.records.time[trace.rolled_back].tolist() == [5, 5, 7, 7]


def test_a_trace_from_a_table_pairs_as_the_reader_does():
    records = parse_sr(PROGRAM).records
    pd.testing.assert_frame_equal(Trace(records.iloc[:, :7]).records, records)
    pd.testing.assert_frame_equal(Trace(records.astype("category")).records, records)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("realtime", 0.5, "whole milliseconds"),
        ("realtime", -1, "from 0"),
        ("thread", "Q", "S or P"),
        ("command", "X", "P, E, S or R"),
        ("peer", None, "needs a peer"),
        ("processor", None, "processor is missing"),
    ],
)
def test_a_bad_table_is_refused(column, value, cause):
    records = parse_sr(PROGRAM).records.astype(object)
    records.loc[1, column] = value
    with pytest.raises(TraceError, match=f"row 1: .*{cause}"):
        Trace(records)


def test_a_trace_pickles_and_its_tables_are_copies():
    trace = parse_sr(PROGRAM)
    records = trace.records
    records.loc[0, "position"] = 99
    assert pickle.loads(pickle.dumps(trace)).records.position[0] == 0


def test_the_samples(shared):
    for name in ("conservative.sr", "windows-1251.sr"):
        trace = read_sr(shared / "sr" / name)
        assert (len(trace.processors), len(trace.records)) == (2, 19)
        assert trace.messages.matched.tolist() == [True, True, False, True, True]
    assert set(trace.messages.type) == {"событие", "маркер"}
    with pytest.raises(TraceError, match=r"(?s)line 3.*line 5.*line 6.*line 2"):
        read_sr(shared / "sr" / "impossible.sr")
    with pytest.raises(TraceError, match=r"line 21.*partial=True"):
        read_sr(shared / "sr" / "cut-short.sr")
    assert len(read_sr(shared / "sr" / "cut-short.sr", partial=True)) == 18
