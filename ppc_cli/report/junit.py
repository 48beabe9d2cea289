"""junit.xml: a suite for each config, and a test case for each check."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ppc_cli import formatting
from ppc_cli.checks.sentences import row_name, sentence
from ppc_cli.progress import printable
from ppc_cli.report import studies, wording
from ppc_cli.result import Ending, ModelResult


def _case(suite: Element, owner: str, name: str, outcome: str = "", message: str = "") -> None:
    case = SubElement(suite, "testcase", classname=printable(owner), name=printable(name))
    if outcome:
        attributes = {} if outcome == "system-out" else {"message": printable(message).partition("\n")[0]}
        SubElement(case, outcome, attributes).text = printable(message)


def _model_cases(suite: Element, owner: str, model: ModelResult, may_be_undefined: bool = False) -> None:
    # Only a failure is a case of its own, so that the count of tests is the count of checks.
    if model.health.problems:
        _case(suite, owner, "sampler", "error", " ".join(model.health.problems))
    for check in model.checks:
        is_broken = not may_be_undefined and any(check is each for each in model.undefined_gates)
        for record in check.records():
            name, verdict = row_name(record), record["verdict"]
            if verdict == "undefined":
                _case(
                    suite,
                    owner,
                    name,
                    *(("error", wording.undefined_gate(check)) if is_broken else ("skipped", verdict)),
                )
            elif verdict in ("misfit", "lead"):
                texts = (wording.finding(each) for each in model.findings if name in each.checks)
                text = sentence(check, record) if check.origin == "listed" else next(texts)
                _case(suite, owner, name, "failure" if check.gate else "system-out", text)
            else:
                _case(
                    suite,
                    owner,
                    name,
                    "system-out",
                    f"{verdict}: p = {formatting.p_value(record['p_value'], record['draws'])}",
                )


def _study_cases(suite: Element, owner: str, model: ModelResult) -> None:
    texts = {name: each.text for each in model.findings for name in each.checks}
    for row in model.prior_rows:
        text = texts.get(f"prior: {row.name}", f"ok: {formatting.share(row.share)} within {row.range}")
        _case(
            suite, f"{owner}.prior", row.name, "failure" if row.gate and row.verdict == "misfit" else "system-out", text
        )
    if model.held_out:
        _model_cases(suite, f"{owner}.holdout", model.held_out.result, may_be_undefined=True)
    if model.sensitivity is not None:
        _case(suite, owner, "sensitivity", "system-out", " ".join(studies.sensitivity_sentences(model.sensitivity)))


def junit(endings: Sequence[Ending]) -> bytes:
    root = Element("testsuites", name="ppc")
    for ending in endings:
        suite = SubElement(root, "testsuite", name=printable(ending.config), time=f"{ending.seconds:.3f}")
        if ending.result is None:
            _case(suite, ending.config, "run", "error", ending.error)
        for model in ending.result.models if ending.result else ():
            _model_cases(suite, f"{ending.config}.{model.name}", model)
            _study_cases(suite, f"{ending.config}.{model.name}", model)
    for element in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(count, str(len(element.findall(f".//{tag}"))))
    # Jenkins's schema has this count on a suite, and not on the root.
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"
