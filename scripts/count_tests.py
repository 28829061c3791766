#!/usr/bin/env python3
"""Sum up JUnit reports in one line."""

import argparse
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*")
    parser.add_argument(
        "--failed-at-least", type=int, default=0, help="for failures that may be in no report"
    )
    args = parser.parse_args()

    counts: Counter[str] = Counter()
    for report in args.reports:
        counts.update(outcome(case) for case in ElementTree.parse(report).iter("testcase"))
    failed = max(counts["failed"], args.failed_at_least)
    if counts["skipped"]:
        print(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {failed} failed")


if __name__ == "__main__":
    main()
