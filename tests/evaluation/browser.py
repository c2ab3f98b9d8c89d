"""A page in headless Chromium."""

import contextlib
import os

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.programs import program

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


class Browser(webdriver.Chrome):
    def show(self, path, address="", width=1280):
        metrics = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": width < 600}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.get("about:blank")
        self.get(path.as_uri() + address)

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        """A JavaScript expression's value for each `node` that the selector finds."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})"
        return self.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def choose(self, selector, text):
        Select(self.one(selector)).select_by_visible_text(text)

    def chosen(self, selector):
        return Select(self.one(selector)).first_selected_option.text


@contextlib.contextmanager
def open_browser(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in [*FLAGS.split(), f"--user-data-dir={folder / 'profile'}"]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as root it does not start otherwise
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with Browser(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        browser.execute_cdp_cmd(
            "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
        )
        yield browser
