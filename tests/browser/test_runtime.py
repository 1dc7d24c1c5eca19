"""Runs the checks in src/."""

import pytest
from selenium.webdriver import Chrome

LOAD = """
    window.checks = await import("./cera_browser_tests.js");
    await checks.default();
    return checks.names();
"""

# A panic is thrown outside the promise of the check that it ends.
RUN = """
    const [name] = arguments;
    return await new Promise((finish) => {
        onerror = (message) => finish(message);
        onunhandledrejection = ({ reason }) => finish(String(reason));
        checks.run(name).then(() => finish(null), (error) => finish(error.message));
    });
"""


def test_every_check_passes(
    browser: Chrome, checks_page: str, subtests: pytest.Subtests, pytestconfig: pytest.Config
) -> None:
    browser.get(checks_page)
    names = browser.execute_script(LOAD)
    if not pytestconfig.getoption("--launch-all"):
        names.remove("every_kernel_launches")
    for name in names:
        with subtests.test(name):
            # Each gets a module of its own, as a panic leaves one unusable.
            browser.refresh()
            browser.execute_script(LOAD)
            if fault := browser.execute_script(RUN, name):
                pytest.fail(fault, pytrace=False)
