"""junit.xml against what junit-10.xsd, of Jenkins's xUnit plugin, allows."""

import re
from xml.etree import ElementTree

COUNTS = {"tests", "failures", "errors"}
OUTCOMES = {"failure", "error", "skipped"}
# For each element: the attributes it needs, the others it may have, and its children.
ALLOWED = {
    "testsuites": (set(), {"name", "time", *COUNTS}, {"testsuite"}),
    "testsuite": ({"name", *COUNTS}, {"time", "skipped"}, {"testcase"}),
    "testcase": ({"name"}, {"classname", "time"}, {"system-out", *OUTCOMES}),
    "system-out": (set(), set(), set()),
} | dict.fromkeys(OUTCOMES, (set(), {"message", "type"}, set()))


def test_every_kind_of_element_is_within_the_schema(project, rng):
    project.write("data.csv", {"y": rng.normal(size=20)})
    config = {"data": "data.csv", "fit": project.draws(y_rep=rng.normal(5, size=(400, 20)))}
    advice = {"name": "advice", "stat": "median(y)", "gate": False}
    undefined = {"name": "undefined", "stat": "log(min(y))", "gate": False}
    project.write("misfit.yaml", config | {"discrepancies": ["mean", advice, undefined]})
    project.write("broken.yaml", config | {"discrepancies": ["nothing"]})
    project.ppc("run", "misfit.yaml", "broken.yaml", "--no-plots")
    root = ElementTree.parse(project.path / "ppc-results" / "junit.xml").getroot()
    assert {element.tag for element in root.iter()} == set(ALLOWED)
    for element in root.iter():
        needed, optional, children = ALLOWED[element.tag]
        assert needed <= set(element.attrib) <= needed | optional, element.tag
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+(\.\d{1,3})?", element.get("time", "0"))
    assert sorted(suite.get("skipped") for suite in root) == ["0", "1"]
