"""Opens the pages of `omc view` in headless Chromium, and uses them with the mouse and the keyboard."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

from harness import OmcTest

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1440,900"]

# Where the page has drawn a task, member or buffer: its middle in the window, and its colour.
LOCATE = """
const [kind, name] = arguments;
const [surface, items] = kind === 'task' ? [lanes, state.model.actors] : [memoryMap, state.model.mapped];
const [x, y, width, height] = surface.boxOf(items.find(item => item.name === name));
const corner = surface.canvas.getBoundingClientRect();
const pixel = surface.context.getImageData(x + width - 3, y + 1, 1, 1).data;
return [Math.round(corner.x + x + width / 2), Math.round(corner.y + y + height / 2), [...pixel]];
"""

# How much of a column of a surface's pixels has one of the page's colours.
SHARE_IN_COLOUR = """
const [name, wanted, x, top, bottom] = arguments;
const {data} = {lanes, liveBytes, memoryMap}[name].context.getImageData(x, top, 1, bottom - top);
const hex = at => '#' + [...data.slice(4 * at, 4 * at + 3)].map(part => part.toString(16).padStart(2, '0')).join('');
return Array.from({length: bottom - top}, (_, at) => hex(at)).filter(pixel => pixel === colour(wanted).trim()).length /
       (bottom - top);
"""


def program(name):
    path = shutil.which(name)
    if not path:
        raise RuntimeError(f"{name} is not on PATH; run scripts/setup test")
    return path


class BrowserTest(OmcTest):
    """One browser serves a whole class. Anything on its console fails the test."""

    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.settle()
        # The advice on getImageData is about LOCATE, not the page.
        console = [line["message"] for line in self.browser.get_log("browser")]
        self.assertEqual([message for message in console if "getImageData" not in message], [])

    def show(self, description, *flags, address=""):
        self.compile(description, "--launch_us=2", *flags)
        self.open(address=address)

    def open(self, model="model.om", *flags, address=""):
        done = self.omc("view", model, "--output=page.html", *flags)
        self.browser.get("about:blank")
        self.browser.get((self.folder / "page.html").as_uri() + address)
        self.settle()
        return done

    def resize(self, width, height):
        """Of the page itself. A window cannot be made as narrow as a telephone."""
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def settle(self):
        self.browser.execute_async_script("requestAnimationFrame(arguments[0])")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def panel(self):
        """The side panel's facts by term, and the rows of its lists by title."""
        return self.browser.execute_script("""
            const all = (root, selector) => [...root.querySelectorAll(selector)];
            const facts = all(document, 'dt').map(term => [term.textContent, term.nextSibling.textContent]);
            const rows = list => all(list, 'li').map(row => row.innerText.replace(/\\n+/g, ' | '));
            const lists = all(document, 'section').map(list => [list.firstChild.textContent, rows(list)]);
            return Object.fromEntries([['title', document.querySelector('aside h2').textContent], ...facts, ...lists]);
        """)

    def panel_at(self, address):
        """After the user has typed another end to the address."""
        self.browser.execute_async_script(
            "addEventListener('hashchange', () => arguments[1](), {once: true}); location.hash = arguments[0]", address)
        return self.panel()

    def window(self):
        """The visible times, as the caption gives them."""
        start, _, end = self.text("#window").replace(",", "").split()[:3]
        return float(start), float(end)

    def place_of(self, name, kind="task"):
        return self.browser.execute_script(LOCATE, kind, name)[:2]

    def colour_of(self, name, kind="task"):
        return self.browser.execute_script(LOCATE, kind, name)[2]

    def share_in_colour(self, surface, colour, x, top, bottom):
        return self.browser.execute_script(SHARE_IN_COLOUR, surface, colour, x, top, bottom)

    def mouse_at(self, place):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*place)
        return actions

    def perform(self, actions):
        actions.perform()
        self.settle()

    def click(self, name, kind="task"):
        self.perform(self.mouse_at(self.place_of(name, kind)).click())

    def follow(self, link):
        """Clicks the side panel's link with that text."""
        self.browser.execute_script(
            "return [...document.querySelectorAll('aside .link')].find(link => link.textContent === arguments[0])",
            link).click()
        self.settle()

    def press(self, *keys):
        self.perform(ActionChains(self.browser).send_keys(*keys))

    def wheel(self, place, pixels):
        self.perform(ActionChains(self.browser, duration=0).scroll_from_origin(
            ScrollOrigin.from_viewport(*place), 0, pixels))
