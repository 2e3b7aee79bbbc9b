"""What gets installed, and what it imports."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    homes = {
        ROOT / "src/crosstopic": "crosstopic",
        ROOT / "models": "crosstopic.models",
        ROOT / "inference": "crosstopic.inference",
    }
    found = {
        ".".join([name, *file.parent.relative_to(home).parts])
        for home, name in homes.items()
        for file in home.rglob("*.py")
    }
    assert found == set(listed)


def test_models_and_inference_import_without_the_reading_libraries():
    files = [file.relative_to(ROOT) for folder in ("models", "inference") for file in (ROOT / folder).rglob("[!_]*.py")]
    modules = ", ".join(".".join(["crosstopic", *file.with_suffix("").parts]) for file in files)
    absent = "arviz", "arviz_stats", "chardet", "icu4py", "pandas", "pyarrow", "sklearn", "Stemmer", "xarray"
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.modules.update(dict.fromkeys({absent})); import {modules}"], check=True
    )


def test_models_and_inference_keep_to_python_3_12():
    """Its syntax, and none of the likeliest additions to the standard library. Ruff checks forward references."""
    newer = {"annotationlib", "compression", "fma", "Placeholder", "process_cpu_count", "ReadOnly", "TypeIs"}
    imported_first = ROOT / "src/crosstopic/__init__.py", ROOT / "src/crosstopic/errors.py"
    for file in (*imported_first, *(ROOT / "models").rglob("*.py"), *(ROOT / "inference").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes(), file, feature_version=(3, 12))):
            match node:
                case ast.Attribute(attr=name) | ast.alias(name=name) | ast.ImportFrom(module=name):
                    assert name not in newer, f"{file}:{node.lineno}"
                case ast.Call(func=ast.Name("map" | "batched") | ast.Attribute(ast.Name("itertools"), "batched")):
                    assert "strict" not in [keyword.arg for keyword in node.keywords], f"{file}:{node.lineno}"


def test_the_lower_bounds_are_the_releases_that_the_tests_run_on():
    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        name, least = re.match(r"([\w-]+).*?>=([\w.]+)", requirement).groups()
        assert version(name) == least, name
