"""pyproject.toml declares what the code imports. `make test-lowest` tries the declared minimums."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    for path in (ROOT / "ppc_cli").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    for_users = [each for extra, requirements in EXTRAS.items() if extra != "dev" for each in requirements]
    declared = {name(each) for each in [*PROJECT["dependencies"], *for_users]}
    providers = packages_distributions()
    modules = set(imported_modules()) - sys.stdlib_module_names - {"ppc_cli"}
    assert {module for module in modules if declared.isdisjoint(map(name, providers.get(module, ())))} == set()


def test_every_requirement_has_a_minimum():
    requirements = [each for group in (PROJECT["dependencies"], *EXTRAS.values()) for each in group]
    assert [each for each in requirements if ">=" not in each and name(each) != PROJECT["name"]] == []
