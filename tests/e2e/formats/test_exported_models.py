"""What scikit-learn, LightGBM, XGBoost and PyTorch export answers as it does in onnxruntime."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, neural_network, preprocessing, svm, tree
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from support import CLANG, PROGRAMS, attempt, plugin, run
from xgboost import XGBClassifier, XGBRegressor

pytestmark = pytest.mark.filterwarnings("ignore")
# skl2onnx declares one column for several targets, and onnxruntime warns at each row.
onnxruntime.set_default_logger_severity(3)

PYTORCH = Path(__file__).parent / "pytorch"
OPTIONS = {"policy": "model", "size": "size_model", "passes": "pass_model"}
FEATURES = {
    "policy": ["callee_bytes", "callee_users", "callee_instructions", "default_cost"],
    "size": ["instructions", "blocks", "size_cost", "operand_kinds"],
    "passes": ["instructions", "blocks", "estimated_bytes"],
}
CHOICES = ["skip-block-placement", "skip-lsr"]
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(int64)": np.int64}


@dataclass
class Answers:
    """What one model was asked in a compile, and what the plugin made of its answers."""

    features: dict[str, np.ndarray]
    answers: list[Any]

    def matrix(self, names: list[str]) -> np.ndarray:
        return np.hstack([self.features[name] for name in names])


class Compiler:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bitcode = folder, folder / "source.bc"
        unoptimised = ["-Oz", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        run(CLANG, *unoptimised, PROGRAMS / "containers.cpp", "-o", self.bitcode)
        self.schemas = {
            role: json.loads(run("ounce", "model", "features", role, "--json").stdout)["features"]
            for role in OPTIONS
        }
        self.embedded = self.trace()

    def trace(self, **models: Path) -> dict[str, Answers]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for library in Path(plugin()).parent.glob("*.so"):
            shutil.copy(library, folder)
        settings = {OPTIONS[role]: str(path) for role, path in models.items()}
        settings |= {"version": 2, "trace": str(folder), "trace_features": True}
        (folder / "ounce-settings.json").write_text(json.dumps(settings))
        load = f"-fpass-plugin={folder / Path(plugin()).name}"
        run(CLANG, "-Oz", "-c", self.bitcode, "-o", folder / "a.o", load)
        inliner, emitted, passes = (
            json.loads(next(folder.glob(f"*.{end}")).read_text())
            for end in ("inliner", "emitted", "passes")
        )
        asked = [site["choice"] for site in inliner["sites"] if "choice" in site]
        calls = [(enumerate(one["features"]), one["decision"] == "inline") for one in asked]
        sizes = [(one["features"], one["estimated_bytes"]) for one in emitted]
        savings = [(one["features"], dict(one["predicted"])) for one in passes if one["predicted"]]
        return {
            role: self.table(role, rows)
            for role, rows in zip(OPTIONS, [calls, sizes, savings], strict=True)
        }

    def table(self, role: str, rows: list[tuple[Any, Any]]) -> Answers:
        ends = np.cumsum([one["shape"][0] for one in self.schemas[role]])
        dense = np.zeros((len(rows), ends[-1]), np.int64)
        for row, (features, _) in zip(dense, rows, strict=True):
            for column, value in features:
                row[column] = value
        names = [one["name"] for one in self.schemas[role]]
        return Answers(
            dict(zip(names, np.hsplit(dense, ends[:-1]), strict=True)), [one for _, one in rows]
        )


@pytest.fixture(scope="module")
def compiler(tmp_path_factory: pytest.TempPathFactory) -> Compiler:
    return Compiler(tmp_path_factory.mktemp("compiler"))


def save(model: onnx.ModelProto, path: Path, **names: Any) -> Path:
    onnx.helper.set_model_props(model, {key: ",".join(value) for key, value in names.items()})
    onnx.save(model, path)
    return path


def export(estimator: Any, inputs: Any, truth: np.ndarray) -> onnx.ModelProto:
    """With each exporter's defaults."""
    estimator.fit(inputs, truth)
    types = [("X", FloatTensorType([None, inputs.shape[1]]))]
    if isinstance(estimator, LGBMClassifier | LGBMRegressor):
        return onnxmltools.convert_lightgbm(estimator, initial_types=types)
    if isinstance(estimator, XGBClassifier | XGBRegressor):
        return onnxmltools.convert_xgboost(estimator, initial_types=types)
    # onnxruntime cannot load a map of doubles.
    has_no_map = is_classifier(estimator) and np.asarray(inputs).dtype == np.float64
    return to_onnx(estimator, inputs[:1], options={"zipmap": False} if has_no_map else None)


def reference(path: Path, asked: Answers) -> np.ndarray:
    """onnxruntime's first output, with a row for each question."""
    session = onnxruntime.InferenceSession(path)
    columns = session.get_modelmeta().custom_metadata_map.get("feature_names", "").split(",")
    inputs = {
        one.name: asked.matrix([one.name] if one.name in asked.features else columns).astype(
            TYPES[one.type]
        )
        for one in session.get_inputs()
    }
    rows = ({name: all[[at]] for name, all in inputs.items()} for at in range(len(asked.answers)))
    return np.array([session.run(None, row)[0].ravel() for row in rows])


def assert_agreement(
    compiler: Compiler, choices: list[str], bar: float = 0, **models: Path
) -> None:
    found = compiler.trace(**models)
    labels, sizes, savings = (reference(models[role], found[role]) for role in OPTIONS)
    inlines = labels[:, 1] > labels[:, 0] if labels.shape[1] == 2 else labels[:, 0] > bar
    assert found["policy"].answers == list(inlines) and 0 < inlines.mean() < 1
    # The plugin rounds.
    assert found["size"].answers == pytest.approx(sizes.clip(0).ravel(), abs=0.51)
    pairs = [
        (saving, row[choices.index(choice)])
        for answer, row in zip(found["passes"].answers, savings, strict=True)
        for choice, saving in answer.items()
    ]
    assert [ours for ours, _ in pairs] == pytest.approx([one for _, one in pairs], abs=0.51)
    assert len(set(found["size"].answers)) > 1 and len({ours for ours, _ in pairs}) > 1


def scaled(estimator: Any) -> Any:
    return make_pipeline(preprocessing.StandardScaler(), estimator)


def selected(estimator: Any) -> Any:
    return make_pipeline(make_column_transformer(("passthrough", [0, 1, 2])), estimator)


def imputed(estimator: Any) -> Any:
    return make_pipeline(SimpleImputer(missing_values=1.0), preprocessing.RobustScaler(), estimator)


SEED = {"random_state": 0}
FEW = {"n_estimators": 10, **SEED}
SMALL = {"hidden_layer_sizes": [8], "solver": "lbfgs", "max_iter": 40, **SEED}
LEAFY = {"min_child_samples": 2, "min_data_in_bin": 1, "verbose": -1, "n_jobs": 1, **FEW}
# A classifier, a regressor, the form of their inputs, and the number of the pass model's targets.
KINDS = {
    "tree": (tree.DecisionTreeClassifier(**SEED), tree.DecisionTreeRegressor(**SEED), np.int64, 2),
    "forest": (
        selected(ensemble.RandomForestClassifier(**FEW)),
        selected(ensemble.RandomForestRegressor(**FEW)),
        pd.DataFrame,
        2,
    ),
    "boosting": (
        ensemble.GradientBoostingClassifier(**FEW),
        ensemble.GradientBoostingRegressor(**FEW),
        np.float32,
        1,
    ),
    "linear": (
        scaled(linear_model.LogisticRegression()),
        scaled(linear_model.Ridge()),
        pd.DataFrame,
        2,
    ),
    "perceptron": (
        imputed(neural_network.MLPClassifier(**SMALL)),
        imputed(neural_network.MLPRegressor(**SMALL)),
        np.float32,
        2,
    ),
    "doubles": (
        scaled(linear_model.LogisticRegression(C=100, class_weight="balanced")),
        scaled(neural_network.MLPRegressor(activation="tanh", **SMALL)),
        np.float64,
        1,
    ),
    "lightgbm": (LGBMClassifier(**LEAFY), LGBMRegressor(**LEAFY), np.float32, 1),
    "xgboost": (XGBClassifier(n_jobs=1, **FEW), XGBRegressor(n_jobs=1, **FEW), np.float32, 1),
}


@pytest.mark.parametrize("kind", KINDS)
def test_classical_models_agree_with_onnxruntime(
    kind: str, compiler: Compiler, tmp_path: Path
) -> None:
    classifier, regressor, form, targets = KINDS[kind]
    choices, models = CHOICES[:targets], {}
    for role, names in FEATURES.items():
        asked, metadata = compiler.embedded[role], {}
        if form is pd.DataFrame:
            inputs = pd.DataFrame(asked.matrix(names[:3]), columns=names[:3])
        else:
            inputs, metadata["feature_names"] = asked.matrix(names).astype(form), names
        if role == "policy":
            lengths = asked.features["callee_instructions"].ravel()
            truth = (lengths <= np.median(lengths)).astype(np.int64)
        elif role == "size":
            truth = np.array(asked.answers)
        else:
            truth, metadata["target_names"] = 10 * asked.matrix(names[:targets]).squeeze(), choices
        model = export(classifier if role == "policy" else regressor, inputs, truth)
        models[role] = save(model, tmp_path / f"{role}.onnx", **metadata)
    assert_agreement(compiler, choices, **models)


def described(name: str, path: Path, **names: Any) -> Path:
    """One of PyTorch's files with these metadata, beside its weights."""
    shutil.copy(PYTORCH / f"{name}.data", path.parent)
    return save(onnx.load(PYTORCH / name, load_external_data=False), path, **names)


@pytest.mark.parametrize(("name", "bar"), [("logits.onnx", 0), ("probability.onnx", 0.5)])
def test_pytorchs_models_agree_with_onnxruntime(
    name: str, bar: float, compiler: Compiler, tmp_path: Path
) -> None:
    policy = PYTORCH / name
    if bar:
        policy = described(name, tmp_path / "policy", feature_names=FEATURES["policy"][:2])
    names = FEATURES["size"][:2]
    size = described("bytes.onnx", tmp_path / "size", feature_names=names)
    passes = described(
        "bytes.onnx", tmp_path / "passes", feature_names=names, target_names=CHOICES[:1]
    )
    assert_agreement(compiler, CHOICES, bar, policy=policy, size=size, passes=passes)


def test_external_weights_reach_the_plugins_folder_and_its_hash(tmp_path: Path) -> None:
    model, data = (
        Path(shutil.copy(PYTORCH / one, tmp_path)) for one in ["logits.onnx", "logits.onnx.data"]
    )
    weights = {
        one.name: onnx.numpy_helper.to_array(one) for one in onnx.load(model).graph.initializer
    }
    rows = json.loads(run("ounce", "model", "stats", model, "--json").stdout)["tensors"]
    means = {name: one.mean() for name, one in weights.items()}
    assert {one["name"]: one["mean"] for one in rows} == pytest.approx(means, abs=1e-6)

    def compiled(library: str) -> bytes:
        source = PROGRAMS / "debug_info.c"
        run(CLANG, "-Oz", "-c", source, f"-fpass-plugin={library}", "-o", tmp_path / "a.o")
        return (tmp_path / "a.o").read_bytes()

    first = run("ounce", "plugin", "--model", model).stdout.strip()
    before = compiled(first)
    data.write_bytes(bytes(data.stat().st_size))
    second = run("ounce", "plugin", "--model", model).stdout.strip()
    data.unlink()
    assert compiled(first) == before != compiled(second)
    result = attempt("ounce", "plugin", "--model", model)
    assert result.returncode == 2 and f"its weights in '{data}'" in result.stderr


TWO = {"feature_names": ["callee_bytes", "callee_users"]}
STUMP = tree.DecisionTreeClassifier()


@pytest.mark.parametrize(
    ("estimator", "labels", "names", "complaint"),
    [
        (svm.SVC(), [0, 1], TWO, "its operator SVMClassifier is not supported"),
        (XGBRegressor(**FEW), [[0, 1], [1, 0]], TWO, "TreeEnsembleRegressor): its leaves serve 1"),
        (STUMP, ["keep", "inline"], TWO, "Give classes numbers as labels"),
        (STUMP, [0, 1], {}, "input 'X' is not a call-site feature. Name each input"),
        (STUMP, [0, 1], {"feature_names": ["target"]}, "[2], not [1] as 'feature_names' says"),
        (STUMP, [0, 1], {"feature_names": ["target", "rain"]}, "'rain' in 'feature_names'"),
        (STUMP, [0, 1], TWO | {"target_names": ["a", "b"]}, "not [2] as 'target_names' says"),
        (STUMP, [0, 1], TWO | {"target_names": ["skip_lsr"]}, "no output 'inlining_decision'"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_at_load(
    estimator: Any, labels: list[Any], names: dict[str, Any], complaint: str, tmp_path: Path
) -> None:
    model = export(estimator, np.eye(2, dtype=np.float32), np.array(labels))
    result = attempt("ounce", "plugin", "--model", save(model, tmp_path / "wrong.onnx", **names))
    assert result.returncode == 2 and complaint in result.stderr and "wrong.onnx" in result.stderr


def test_inspect_shows_the_columns_and_a_map(tmp_path: Path) -> None:
    model = export(STUMP, np.eye(2, dtype=np.float32), np.array([0, 1]))
    onnx.helper.set_model_props(model, {"feature_names": str(TWO["feature_names"])})
    onnx.save(model, tmp_path / "tree.onnx")
    assert json.loads(
        run("ounce", "model", "inspect", tmp_path / "tree.onnx", "--json").stdout
    ) == TWO | {
        "inputs": [{"name": "X", "type": "float32", "shape": [None, 2]}],
        "outputs": [
            {"name": "output_label", "type": "int64", "shape": [None]},
            {"name": "output_probability", "type": "sequence", "shape": []},
        ],
    }
