"""`--output-format junit`: a test case for each finding."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from prefixlint.findings import Severity
from prefixlint.report.model import Report, rule_name
from prefixlint.report.text import printable


def render(report: Report) -> str:
    findings = report.findings
    notes = sum(finding.severity is Severity.NOTE for finding in findings)
    counts = {"tests": len(findings) or 1, "failures": len(findings) - notes, "errors": 0}
    attributes = {"name": "prefixlint"} | {name: str(count) for name, count in counts.items()}
    suites = Element("testsuites", attributes)
    suite = SubElement(suites, "testsuite", attributes, skipped=str(notes))
    for item in report.items:
        finding = item.finding
        place = report.place(finding.span)
        filename = printable(place.filename)
        name = printable(f"{finding.code} {rule_name(finding)} at {place}")
        case = SubElement(suite, "testcase", name=name, classname=filename, file=filename)
        kind = "skipped" if finding.severity is Severity.NOTE else "failure"
        outcome = SubElement(case, kind, message=printable(finding.message))
        outcome.text = "\n".join(map(printable, report.details(item)))
    if not findings:  # CI services take a report without tests for a broken one
        SubElement(suite, "testcase", name="no findings", classname="prefixlint")
    indent(suites)
    body = tostring(suites, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
