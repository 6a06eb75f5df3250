import json
import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from linear_models import write_linear_model
from support import (
    CLANG,
    NEWEST,
    PROGRAMS,
    compile_object,
    on_each_host,
    plugin,
    read_log,
    run,
)

SOURCE = PROGRAMS / "debug_info.c"
# The parts of TensorFlow's example.proto that a log uses.
EXAMPLE_PROTO = """
name: "example.proto" syntax: "proto3"
message_type { name: "Int64List"
  field { name: "value" number: 1 type: TYPE_INT64 label: LABEL_REPEATED } }
message_type { name: "Feature" field { name: "int64_list" number: 3 type_name: "Int64List" } }
message_type { name: "FeatureList"
  field { name: "feature" number: 1 type_name: "Feature" label: LABEL_REPEATED } }
message_type { name: "FeatureLists"
  field { name: "feature_list" number: 1 type_name: "FeatureListEntry" label: LABEL_REPEATED }
  nested_type { name: "FeatureListEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING }
    field { name: "value" number: 2 type_name: "FeatureList" } } }
message_type { name: "SequenceExample"
  field { name: "feature_lists" number: 2 type_name: "FeatureLists" } }
"""


def test_logging_changes_no_byte_and_parses_as_a_sequence_example(tmp_path):
    log = tmp_path / "a.log"
    assert compile_object(SOURCE, tmp_path / "a.o", f"-ounce-log={log}") == compile_object(
        SOURCE, tmp_path / "a.o"
    )
    records = read_log(log)
    assert list(records[0])[-4:] == [
        "inlining_effect",
        "inlining_default",
        "inlining_decision",
        "delta_size",
    ]

    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(EXAMPLE_PROTO, descriptor_pb2.FileDescriptorProto()))
    example = message_factory.GetMessageClass(pool.FindMessageTypeByName("SequenceExample"))()
    text_format.Parse(run("ounce", "log", log, "--format", "textproto").stdout, example)
    lists = example.feature_lists.feature_list
    assert set(lists) == set(records[0]) - {"context", "observation"}
    for name, values in lists.items():
        assert [one.int64_list.value[0] for one in values.feature] == [r[name] for r in records]


def test_the_reward_is_the_estimated_change(tmp_path):
    model = write_linear_model(tmp_path / "size.onnx", "calls", "native_bytes", 10, 1)
    (tmp_path / "a.c").write_text("""
        void work(int);
        static void once(void) { work(1), work(2), work(3); }
        static void twice(void) { work(4), work(5), work(6); }
        void caller(void) { once(), twice(), twice(); }""")
    options = [
        "-ounce-mode=development",
        f"-ounce-size-model={model}",
        f"-training-log={tmp_path}/log",
    ]
    compile_object(tmp_path / "a.c", tmp_path / "a.o", *options)
    outcomes = [(r["inlining_effect"], r["delta_size"]) for r in read_log(tmp_path / "log")]
    assert outcomes == [(1, 51 - 31 - 31), (0, 0), (0, 0)]


def test_parallel_compiles_and_thinlto_get_a_log_each(tmp_path):
    logs, load = tmp_path / "logs", plugin()
    logs.mkdir()

    def compile_one(name):
        # The files share a name, as those of different folders often do.
        (tmp_path / name).mkdir()
        (tmp_path / name / "unit.c").write_text(f"""
            int rand(void);
            static int helper(void) {{ return rand() * rand() + rand(); }}
            int {name}(void) {{ return helper() - helper(); }}""")
        options = [f"-fpass-plugin={load}", "-mllvm", f"-ounce-log={logs}"]
        options += ["-mllvm", "-ounce-policy=never"]
        run(CLANG, "-Oz", "-flto=thin", "-c", "unit.c", *options, cwd=tmp_path / name)
        return tmp_path / name / "unit.o"

    objects = list(ThreadPoolExecutor().map(compile_one, ["first", "second"]))
    options = [f"--load-pass-plugin={load}", f"-mllvm=-load={load}", f"-mllvm=-ounce-log={logs}"]
    run(f"ld.lld-{NEWEST}", "-shared", *objects, *options, "-o", tmp_path / "both.so")
    phases = [{record["phase"] for record in read_log(log)} for log in logs.iterdir()]
    assert sorted(map(list, phases)) == [[1], [1], [2], [2]]


def stock_features(clang, source, folder, decisions):
    """What LLVM's own ML advisor reports over its pipes, when it is given these answers."""
    for end in ("in", "out"):
        os.mkfifo(folder / f"pipe.{end}")
    options = ["-enable-ml-inliner=release", f"-inliner-interactive-channel-base={folder}/pipe"]
    flags = [word for option in options for word in ("-mllvm", option)]
    observations = []
    with (
        subprocess.Popen([clang, "-Oz", "-c", source, "-o", folder / "stock.o", *flags]),
        open(folder / "pipe.in", "wb", buffering=0) as replies,
        open(folder / "pipe.out", "rb") as log,
    ):
        names = [spec["name"] for spec in json.loads(log.readline())["features"]]
        while line := log.readline():
            if "observation" in json.loads(line):
                values = struct.unpack(f"<{len(names)}qx", log.read(8 * len(names) + 1))
                observations.append(dict(zip(names, values, strict=True)))
                replies.write(struct.pack("<q", next(decisions, 0)))
    return observations


@on_each_host
def test_llvms_38_features_have_llvms_values(major, tmp_path):
    clang, load = f"clang-{major}", plugin(f"clang-{major}")
    options = ["-mllvm", "-ounce-mode=development", "-mllvm", f"-ounce-log={tmp_path}/log"]
    run(
        clang,
        "-Oz",
        "-c",
        SOURCE,
        "-o",
        tmp_path / "a.o",
        f"-fplugin={load}",
        f"-fpass-plugin={load}",
        *options,
    )
    decisions = (record["inlining_decision"] for record in read_log(tmp_path / "log"))
    expected = stock_features(clang, SOURCE, tmp_path, decisions)
    # LLVM 18 lacks one cost feature, and the two for `available_externally`.
    assert len(expected) > 50 and len(expected[0]) == (35 if major == 18 else 38)
    assert [
        {name: record[name] for name in expected[0]} for record in read_log(tmp_path / "log")
    ] == expected
