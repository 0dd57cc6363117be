"""omc view: the command, and its page in a browser."""

import re
import struct

from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from browser import BrowserTest
from harness import TESTDATA, OmcTest, graph, node
from plans import diamond

HEADER = 256
RECORD, WAIT, MARKER = 1, 2, 3


def event_tasks(data):
    """Where the records and waits lie. A task is field 10 of its list, and starts with its type, which is field 2."""
    return [slice(match.start(), match.start() + 2 + match[1][0])
            for match in re.finditer(rb"\x52([\x02-\x20])\x10[\x01\x02]", data)]


def with_event_types(data, record, wait):
    data = bytearray(data)
    for task in event_tasks(data):
        data[task.start + 3] = record if data[task.start + 3] == RECORD else wait
    return bytes(data)


def without_tasks(data):
    """Gives the TASK_INFO partition an unknown type."""
    data = bytearray(data)
    for entry in range(struct.unpack_from("<I", data, HEADER)[0]):
        if data[HEADER + 8 + 24 * entry] == 2:
            data[HEADER + 8 + 24 * entry] = 99
    return bytes(data)


def joined(*files):
    """One file with the models of several."""
    header, body = bytearray(files[0][:HEADER]), b"".join(data[HEADER:] for data in files)
    struct.pack_into("<I", header, 156, len(files))
    struct.pack_into("<Q", header, 184, len(body))
    return bytes(header) + body


class Command(OmcTest):
    def test_equal_files_give_equal_pages(self):
        self.compile(diamond())
        self.write("else where/ü.om", (self.folder / "model.om").read_bytes())
        self.assertEqual(self.omc("view", "model.om", "--output=a.html").stdout, "a.html: 9 tasks\n")
        self.omc("view", "else where/ü.om", "--output=new/b.html")
        page = (self.folder / "a.html").read_bytes()
        self.assertEqual(page, (self.folder / "new/b.html").read_bytes())
        self.assertEqual(re.findall(rb"https?:|\bsrc=|url\(|@import", page), [])

    def test_bad_input_loses_nothing(self):
        self.compile(diamond())
        model = (self.folder / "model.om").read_bytes()
        self.write("cut.om", model[:-9])
        page = self.write("page.html", "old")
        self.assertRegex(self.omc("view", "cut.om", "--output=page.html", status=2).stderr, "cut.om.*truncated")
        self.assertIn("it is an input", self.omc("view", "model.om", "--output=./model.om", status=2).stderr)
        self.assertEqual((page.read_text(), (self.folder / "model.om").read_bytes()), ("old", model))


class Page(BrowserTest):
    def compiled(self, description):
        self.compile(description)
        return (self.folder / "model.om").read_bytes()

    def test_the_summary_agrees_with_the_compiler(self):
        self.show(TESTDATA / "examples/inception.json")
        summary = self.read_json("model/summary.json")
        self.assertEqual((self.text("h1"), self.text("#verdict")), ("inception", "Schedule verified"))
        self.assertEqual(self.panel()["Modelled time"], f"{round(summary['modelled_us'], 2):g} µs")
        self.assertIn(f"{summary['stream_num']} streams{summary['event_num']} events", self.text("#totals"))
        self.assertIn("modelled time", self.text("#window"))

    def test_a_click_shows_a_task(self):
        self.show(diamond())
        self.click("slow")
        panel = self.panel()
        self.assertEqual([panel[term] for term in ("title", "Modelled time", "Critical path", "Cores", "Reads")],
                         ["slow", "23 to 105 µs", "yes", "aic, 4 blocks", ["a | float16[16, 16], 544 B"]])
        self.assertEqual(panel["Args"][2], "{#42} value 42")
        self.click("quick")
        self.assertEqual(self.panel()["Critical path"], "no")
        self.press(Keys.ESCAPE)
        self.assertEqual(self.panel()["title"], "Summary")

    def test_events_give_their_reason_and_both_ends(self):
        self.show(diamond())
        picture = "return lanes.canvas.toDataURL()"
        with_arrows = self.browser.execute_script(picture)
        self.find("#show-arrows").click()
        self.settle()
        self.assertNotEqual(self.browser.execute_script(picture), with_arrows)
        self.click("quick")
        (waits,) = self.panel()["Waits for"]
        self.assertRegex(waits, r"^alast \| data a, event \d+ \(data\)$")
        self.follow(re.search(r"event \d+", waits)[0])
        panel = self.panel()
        self.assertEqual([panel[term] for term in ("Reason", "Comes after", "Holds back")], ["data", "a", "quick"])

    def test_the_memory_map_and_the_lanes_follow_each_other(self):
        self.show(diamond())
        plain = self.colour_of("a", "buffer")
        self.click("slow")
        read, written = self.colour_of("a", "buffer"), self.colour_of("slow", "buffer")
        self.assertEqual(len({tuple(plain), tuple(read), tuple(written)}), 3)
        self.assertEqual(self.colour_of("quick", "buffer"), plain)
        self.click("a", "buffer")
        panel = self.panel()
        stored = next(buffer for buffer in self.read_json("model/memory.json")["buffers"] if buffer["name"] == "a")
        self.assertEqual(panel["Bytes"], f"[{stored['offset']}, {stored['offset'] + stored['size']})")
        self.assertEqual(panel["Live, modelled"], "0 to 105 µs")
        self.assertCountEqual(panel["Read by"], ["slow | Op, 82 µs", "quick | Op, 22 µs"])
        self.assertEqual((self.colour_of("a"), self.colour_of("quick")), (written, read))

    def test_the_critical_path(self):
        self.show(diamond())
        bright = self.colour_of("quick"), self.colour_of("slow")
        self.find("#only-critical").click()
        self.settle()
        self.assertNotEqual(self.colour_of("quick"), bright[0])
        self.assertEqual(self.colour_of("slow"), bright[1])
        steps = []
        for _ in range(5):
            self.press(".")
            steps.append(self.panel()["title"].split()[0])
        self.assertEqual(steps, ["a", "record", "slow", "wait", "join"])

    def test_search(self):
        self.show(TESTDATA / "examples/inception.json")
        self.press("/", "3B/5x5")
        self.assertEqual(self.text("#matches"), "6 found")  # two tasks, their outputs and their weights
        self.press(Keys.ENTER)
        self.assertEqual((self.text("#matches"), self.panel()["title"]), ("1 of 6", "3b/5x5"))
        self.press(Keys.ENTER)
        self.assertIn("Written by", self.panel())
        self.press(Keys.ESCAPE, "/", "softmaxv2", Keys.ENTER)
        self.assertEqual(self.panel()["title"], "head/softmax")
        self.press(Keys.ESCAPE, "/", "task 0", Keys.ENTER)
        self.assertEqual(self.panel()["title"], "stem/conv1")
        self.press("(.*", Keys.ENTER)
        self.assertEqual(self.text("#matches"), "0 found")

    def test_zoom_and_pan(self):
        self.show(diamond())
        self.assertEqual(self.window(), (0, 126))
        place = self.place_of("quick")
        self.wheel(place, -200)
        start, end = self.window()
        self.assertTrue(0 < start < end < 100, (start, end))
        self.assertAlmostEqual(self.place_of("quick")[0], place[0], delta=2)
        self.perform(self.mouse_at(place).click_and_hold().move_by_offset(-100, 0).release())
        self.assertAlmostEqual(self.place_of("quick")[0], place[0] - 100, delta=2)
        self.assertEqual(self.panel()["title"], "Summary")
        self.press("0", "+")
        self.assertEqual(self.window(), (24, 102))
        self.press(Keys.ARROW_RIGHT * 9)
        self.assertEqual(self.window(), (47, 126))
        self.press("+" * 40)
        self.assertAlmostEqual(self.window()[1] - self.window()[0], 0.5, delta=0.02)
        self.find("#fit").click()
        self.settle()
        self.assertEqual(self.window(), (0, 126))

    def test_super_kernel_members(self):
        self.show(TESTDATA / "examples/super_kernel.json", address="#task=0")
        self.assertEqual(self.panel()["Members"], ["scale | Scale, 3 µs", "shift | Add, 3 µs", "cap | Cap, 2 µs"])
        self.click("shift")
        panel = self.panel()
        self.assertEqual((panel["title"], panel["Modelled time"]), ("shift", "5 to 8 µs"))
        self.assertEqual([row.split()[0] for row in panel["Args"]], ["{i0*}", "{i1*}", "{o0*}", "{#4096}"])

    def test_names_stay_text(self):
        names = ["</script><script>document.title='lost'</script>", "<!--<script>", "<img src=x onerror=alert(1)>",
                 "\"'\\u003c&amp;${x}", "__proto__", "卷积\u2028🙂", "long" * 500, "bad BYTES"]
        nodes = [node(name, [before], stream=name, kernel="k") for before, name in zip(["x", *names], names)]
        self.write("model.om", self.compiled(graph(nodes, name=names[0])).replace(b"BYTES", b"\xff\0\n\xc3<"))
        self.open()
        self.assertEqual(self.text("h1"), names[0])
        self.assertTrue(self.browser.title.startswith(names[0]))
        for name in [*names[:5], "卷积\\u2028🙂", names[6], "bad \\xff\\x00\\x0a\\xc3<"]:
            self.click(name)
            self.assertEqual(self.panel()["title"], name)
            self.assertEqual(self.browser.execute_script("return document.querySelectorAll('script, img').length"), 2)
        self.perform(self.mouse_at(self.place_of(names[2])))
        self.assertEqual(self.text("#tooltip b"), names[2])

    def test_a_deadlock_is_shown(self):
        self.write("stuck.om", with_event_types(self.compiled(diamond()), record=WAIT, wait=WAIT))
        self.assertIn("verify finds", self.open("stuck.om").stderr)
        self.assertRegex(self.text("#verdict"), r"^\d+ problems?$")
        self.assertEqual(self.panel()["Modelled time"], "deadlocks after 21 µs")
        self.assertIn("deadlock", self.text("#details section"))
        self.click("slow")
        self.assertEqual(self.panel()["Modelled time"], "never runs")

    def test_a_cycle_of_waits_can_be_followed(self):
        data = self.compiled(graph([node("a", ["x"], stream="one"), node("b", ["a"], stream="two"),
                                    node("c", ["b"], stream="one")]))
        record, _, _, wait = event_tasks(data)  # both on stream "one"
        self.write("cycle.om", data[:record.start] + data[wait] + data[record.stop:wait.start] + data[record]
                   + data[wait.stop:])
        self.open("cycle.om")
        self.click("b")
        self.assertRegex(self.panel()["Waits for"][0], r"^a \| data a, event")
        self.assertRegex(self.panel()["Awaited by"][0], r"^c \| data b, event")

    def test_a_finding_leads_to_its_tasks(self):
        self.write("racy.om", with_event_types(self.compiled(diamond()), record=MARKER, wait=MARKER))
        self.open("racy.om")
        self.follow("quick")
        self.assertEqual(self.panel()["title"], "quick")
        self.assertRegex(" ".join(self.panel()["Problems"]), "dependency.*'a'.*Fix")

    def test_several_models_and_one_without_tasks(self):
        empty = without_tasks(self.compiled(graph([node("only", ["x"])])))
        self.write("both.om", joined(empty, self.compiled(diamond())))
        self.assertEqual(self.open("both.om").stdout, "page.html: 9 tasks in 2 models\n")
        self.assertEqual(self.text("#verdict"), "Not fully checked")
        self.assertTrue(self.find("#no-tasks").is_displayed())
        self.assertIn("only | Op float16[16, 16]", self.panel()["Ops"])
        self.press("+f].0")
        Select(self.find("#models")).select_by_index(1)
        self.settle()
        self.click("slow")
        self.assertEqual(self.panel()["title"], "slow")

    def test_20000_tasks(self):
        count = 7000  # each node but the first waits for the other stream
        nodes = [node(f"n{at}", [f"n{at - 1}" if at else "x"], stream=f"s{at % 2}") for at in range(count)]
        self.omc("compile", self.write("big.json", graph(nodes)), "--output=model", "--effort=fast",
                 "--max_tasks_per_stream=1000")
        self.assertGreater(int(self.open().stdout.split()[1]), 20000)
        rows = self.browser.execute_script("return state.model.rows.map(row => [row.name, row.streams.length > 10])")
        self.assertCountEqual(rows, [["s0", True], ["s1", True]])
        self.assertLess(self.browser.execute_script("return document.querySelectorAll('*').length"), 500)
        self.press("/", "n6543", Keys.ENTER, Keys.ESCAPE)
        self.click("n6544")
        self.assertEqual(self.panel()["Reads"], ["n6543 | float16[16, 16], 544 B"])
        boxes = self.browser.execute_script("""
            let count = 0;
            lanes.context.fillRect = memoryMap.context.fillRect = () => ++count;
            const paint = () => { count = 0; lanes.paint(); memoryMap.paint(); return count; };
            return [paint(), (fit(), paint())];
        """)
        self.assertLess(boxes[0], 300)
        self.assertLess(boxes[1], count)
