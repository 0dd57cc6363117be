"""The page of omc view: its answers about a plan, its address, and small windows."""

import json
import re

from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from browser import BrowserTest
from harness import TESTDATA, graph, node
from plans import atc_with_events, diamond, short_of_cores
from task_edits import RECORD, with_tasks, without_event

LONG_KEY = "column_sums_of_the_second_table"

# The bytes that the map's boxes cover at each time at which one of them starts.
DRAWN_BYTES = """
return state.model.mapped.map(({start}) => {
  const boxes = state.model.mapped.filter(box => box.start <= start && start < box.end);
  return new Set(boxes.flatMap(box => Array.from({length: box.size / 32}, (_, at) => box.offset / 32 + at))).size * 32;
});
"""


def kibibytes(count):
    return f"{round(count / 1024, 1):,g} KiB"


def names(rows):
    return [row.split(" | ")[0].removesuffix("last") for row in rows]


class Answers(BrowserTest):
    def explained(self, *flags):
        return json.loads(self.omc("explain", "model.om", "--format=json", *flags).stdout)

    def test_an_op_links_to_producers_its_stream_and_the_holder_of_the_cores(self):
        self.show(graph([node("a", ["x"]), node("b", ["x"], after=["a"]), node("c", ["a"], after=["b"])],
                        outputs=["b", "c"]), "--parallel_streams=1")
        self.click("c")
        self.assertEqual(self.panel()["Waits for"], ["blast | control edge, stream order", "a | data a"])
        self.follow("b")
        self.assertEqual(names(self.panel()["Awaited by"]), ["c"])
        self.show(short_of_cores())
        self.click("starved")
        self.assertEqual(self.panel()["Waits for"], ["hoglast | free cores"])

    def test_the_critical_path_has_a_line_and_links_where_it_waits_for_cores(self):
        self.show(short_of_cores())
        place = self.browser.execute_script("""
            const task = state.model.actors.find(actor => actor.name === 'starved');
            return [Math.round(lanes.xOf(22)), lanes.underlineOf(task.row - 1) + 4, lanes.underlineOf(task.row) - 4];
        """)
        self.assertGreater(self.share_in_colour("lanes", "critical", *place), 0.5)
        self.assertIn("waits for cores", self.text("#lane-legend"))
        self.click("starved")
        panel = self.panel()
        self.assertEqual([panel[term] for term in ("Held by", "Waited", "Previous step")],
                         ["a lack of cores", "22 µs for free cores", "hog"])
        self.follow("hog")
        visited = [self.panel()["title"]]
        while "Next step" in self.panel():
            self.follow(self.panel()["Next step"])
            visited.append(self.panel()["title"])
        self.assertEqual(visited, [step["name"] for step in self.explained()["critical_path"]])

    def test_the_peak_is_what_the_map_draws(self):
        for example in ("attached_streams", "super_kernel"):
            self.show(TESTDATA / f"examples/{example}.json")
            peak = self.explained()["memory_peak"]
            self.assertEqual(max(self.browser.execute_script(DRAWN_BYTES)), peak["bytes"])
            self.assertEqual(self.panel()["Live at once"], f"{kibibytes(peak['bytes'])} at {peak['at_us']:g} µs")
            self.follow(self.panel()["Live at once"])
            self.assertEqual(names(self.panel()["Alive"]), [live["name"] for live in peak["tensors"]])

    def test_live_bytes_are_drawn_and_a_click_lists_what_is_alive(self):
        self.show(diamond())
        at_10, at_peak, at_60 = (self.browser.execute_script("return Math.round(lanes.xOf(arguments[0]))", time)
                                 for time in (10, self.explained()["memory_peak"]["at_us"], 60))
        self.assertEqual(self.share_in_colour("memoryMap", "peak", at_peak, 0, 100), 1)
        filled = [self.share_in_colour("liveBytes", "tensor", x, 14, 46) for x in (at_10, at_60)]
        self.assertAlmostEqual(filled[0], 3 / 5, delta=0.05)  # x, a and join, of five equal tensors
        self.assertEqual(filled[1], 1)
        self.perform(self.mouse_at((at_10, self.find("#live").rect["y"] + 30)).click())
        panel = self.panel()
        self.assertEqual((panel["title"], names(panel["Running"])), ("At 10 µs", ["a"]))
        self.assertCountEqual(names(panel["Alive"]), ["x", "a", "join"])
        self.click("join")
        self.assertCountEqual(names(self.panel()["Alive at its start"]), ["x", "slow", "quick", "join"])

    def test_a_member_has_what_dump_shows(self):
        description = json.loads((TESTDATA / "examples/super_kernel.json").read_text())
        description["nodes"][1].update(tiling="c0ffee00", args="{i0*}{i1*}{o0*}{t}")
        self.write("super_kernel.asc", (TESTDATA / "examples/super_kernel.asc").read_bytes())
        self.show(description, address="#task=0&member=1")
        dump, panel = self.omc("dump", "model.om").stdout, self.panel()
        self.assertEqual(panel["Early start"], re.search(r"member shift .* early_start=(.*)", dump)[1])
        self.assertIn("tiling data, 4 bytes = c0ffee00", dump)
        self.assertIn("{t} tiling data, 4 bytes | c0ffee00", panel["Args"])

    def test_a_wait_whose_record_is_stuck_names_it(self):
        self.compile(diamond())
        self.write("stuck.om", with_tasks((self.folder / "model.om").read_bytes(), without_event(0, types=[RECORD])))
        self.open("stuck.om")
        self.click("join")
        self.assertIn("quick | data quick, event 1 (data, never ends)", self.panel()["Waits for"])
        self.follow("event 1")
        self.assertEqual(self.panel()["Its record"], "record event 1, which never runs")
        self.click("quick")
        self.assertIn("a missing record | event 0 (reason unknown, never ends)", self.panel()["Waits for"])

    def test_a_file_of_another_compiler_agrees_with_dump(self):
        self.write("model.om", atc_with_events())
        self.open()
        dump = json.loads(self.omc("dump", "model.om", "--format=json").stdout)
        self.assertIn(f"from estimates{len(dump['tasks'])} tasks{dump['stream_num']} streams{dump['event_num']} events"
                      f"{kibibytes(dump['memory_size'])} memory", self.text("#totals"))
        self.assertEqual((self.panel()["Weights"], self.panel()["Redundant events"]),
                         (kibibytes(dump["weight_size"]), ["wait event 1 | data"]))
        offsets = {}
        for number, task in enumerate(dump["tasks"]):
            panel = self.panel_at(f"#task={number}")
            self.assertEqual(panel["Place"], f"task {number} on stream {task['stream']}")
            if task["type"] == "KERNEL":
                self.assertEqual((panel["title"], panel["Cores"]), (task["op"], f"aiv, {task['block_dim']} block"))
                self.assertRegex(panel["Cost"], "estimated$")
                self.assertEqual(names(panel["Reads"] + panel["Writes"]).count(task["args"][-1]["tensor"]), 1)
                self.assertEqual([int(row.split(" | ")[1], 16) - 0x80000000 for row in panel["Args"]],
                                 [arg["offset"] for arg in task["args"]])
                offsets.update({arg["tensor"]: arg["offset"] for arg in task["args"]})
            elif "event" in task:
                self.assertEqual((panel["title"].split()[-1], panel["Comes after"], panel["Holds back"]),
                                 (str(task["event"]), task["from"], task["to"]))
        buffers = (self.panel_at(f"#buffer={number}") for number in range(len(offsets)))
        self.assertEqual({panel["title"]: int(re.match(r"\[(\d+)", panel["Bytes"])[1]) for panel in buffers}, offsets)

    def test_a_memory_event_names_its_buffers(self):
        self.write("model.om", atc_with_events())
        self.open()
        self.click("f")
        self.assertIn("event 3 (memory: c:0, f:0)", " ".join(self.panel()["Waits for"]))
        self.follow("event 3")
        panel = self.panel()
        self.assertEqual((panel["Reason"], names(panel["Protects"])), ("memory (worked out by omc)", ["c:0", "f:0"]))

    def test_a_profile_replaces_estimates(self):
        self.write("model.om", atc_with_events())
        self.write("times.csv", "Op Name,Task Duration(us)\nj,500\n")
        self.open("model.om", "--profile=times.csv")
        answer = self.explained("--profile=times.csv")
        self.assertEqual(self.panel()["Modelled time"], f"{round(answer['modelled_us'], 2):g} µs")
        self.assertRegex(" ".join(self.panel()["Costliest ops on the critical path"]), r"^j \| Op, 50. µs .* ~")
        refusal = self.omc("view", "model.om", "--profile=times.csv", "--output=times.csv", status=2)
        self.assertIn("it is an input", refusal.stderr)

    def test_a_long_stream_key(self):
        endless = "key_" * 40
        self.show(graph([node("a", ["x"], stream=LONG_KEY), node("b", ["a"], stream=endless)]))
        written = self.browser.execute_script("""
            const texts = [];
            lanes.context.fillText = text => texts.push(text);
            lanes.paint();
            delete lanes.context.fillText;
            return texts;""")
        self.assertIn(LONG_KEY, written)
        self.perform(self.mouse_at((40, self.place_of("b")[1])))
        self.assertEqual(self.text("#tooltip"), f"{endless}labelled stream 1")
        self.press("/", "second_table", Keys.ENTER)
        self.assertEqual((self.text("#matches"), self.panel()["title"], self.panel()["Stream name"]),
                         ("1 of 1", "a", LONG_KEY))


class Address(BrowserTest):
    def wait_for_address(self, ending):
        WebDriverWait(self.browser, 20, 0.05).until(lambda browser: browser.current_url.endswith(ending))

    def test_a_copied_link_opens_the_selection(self):
        self.show(TESTDATA / "examples/super_kernel.json", address="#task=1")
        for select, ending in ((lambda: self.click("shift"), "#task=0&member=1"),
                               (lambda: self.click("x", "buffer"), "#buffer=0"),
                               (lambda: self.press(Keys.ESCAPE), "page.html"),
                               (lambda: self.follow(self.panel()["Live at once"]), "#time=5"),
                               (lambda: self.press("]]]["), "#task=1")):
            select()
            self.wait_for_address(ending)
            panel = self.panel()
            self.browser.refresh()
            self.settle()
            self.assertEqual(self.panel(), panel)

    def test_a_bad_address_is_named(self):
        self.show(diamond(), address="#task=99")
        self.assertEqual(self.find("#notice").text,
                         "The address asks for task “99”, but the model has 9 tasks, numbered from 0.")
        for address in ("task=2x", "task=-1", "task=", "task=<b>", "model=1&task=0", "buffer=50", "time=900", "time=x"):
            self.assertEqual(self.panel_at("#" + address)["title"], "Summary")
            self.assertIn(f"“{re.search('=([^&]*)', address)[1]}”", self.find("#notice").text)
        self.click("slow")
        self.assertFalse(self.find("#notice").is_displayed())


class SmallWindows(BrowserTest):
    def show_fan(self, width):
        """More rows than fit, and a last task with a long panel."""
        self.resize(width, 800)
        sides = [node(f"n{at}", ["x"], stream=f"s{at}") for at in range(20)]
        self.show(graph([*sides, node("last", [side["name"] for side in sides], stream="s19")]))

    def shown_at(self, place):
        """The id of what the user sees there."""
        return self.browser.execute_script("return document.elementFromPoint(...arguments)?.closest('[id]').id", *place)

    def scrolled(self, selector):
        return self.find(selector).get_property("scrollTop")

    def test_the_selected_bar_and_the_panel_are_both_on_the_screen(self):
        for width in (640, 400):
            self.show_fan(width)
            self.browser.execute_script("byId('charts').scrollTop = 1e4")
            self.follow("last")
            for name in ("last", "n3"):
                self.assertEqual((self.panel()["title"], self.shown_at(self.place_of(name))), (name, "lanes"))
                title = self.find("aside h2").rect
                self.assertEqual(self.shown_at((title["x"] + 2, title["y"] + 2)), "details")
                self.follow("n3")
            self.assertEqual(self.browser.execute_script(
                "return [document.documentElement.scrollWidth, document.documentElement.scrollHeight]"), [width, 800])

    def test_the_arrow_keys_scroll_the_rows_the_charts_and_the_panel(self):
        self.show_fan(640)
        self.press(Keys.ARROW_DOWN)
        self.assertGreater(self.browser.execute_script("return lanes.scroll"), 0)
        self.press(Keys.ARROW_DOWN * 30)
        self.assertGreater(min(self.scrolled("#charts"), self.scrolled("#details")), 0)
        self.follow("last")
        rows = self.browser.execute_script("return lanes.scroll")
        self.press(Keys.ARROW_DOWN * 3, Keys.ARROW_UP)
        self.assertEqual((self.scrolled("#details"), self.browser.execute_script("return lanes.scroll")), (80, rows))

    def test_the_problems_button_brings_the_problems_into_view(self):
        self.resize(640, 800)
        self.compile(diamond())
        self.write("racy.om", with_tasks((self.folder / "model.om").read_bytes(), without_event(0)))
        self.open("racy.om")
        self.browser.execute_script("byId('details').scrollTop = 1e4")
        self.find("#verdict").click()
        finding = self.find(".finding").rect
        self.assertEqual(self.shown_at((finding["x"] + 9, finding["y"] + 9)), "verdict-details")
        self.assertEqual(self.browser.switch_to.active_element, self.find("#verdict-details"))
