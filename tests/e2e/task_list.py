"""Reads the reports of a compile, and works out the order of its tasks without omc's help."""

from harness import OmcTest

EVENTS = ("EVENT_RECORD", "EVENT_WAIT")


def label(task):
    return task["op"] + ("." + task["launch"] if task.get("launch") else "")


class TaskListTest(OmcTest):
    def build(self, description, *flags):
        """Compiles, and keeps the warnings, the summary and the tasks."""
        self.warnings = self.compile(description, *flags).stderr
        self.summary = self.read_json("model/summary.json")
        self.tasks = self.read_json("model/tasks.json")["tasks"]
        self.work = [task for task in self.tasks if task["type"] not in (*EVENTS, "END_GRAPH")]

    def stream_of(self, name):
        return next(task["stream"] for task in self.work if label(task) == name)

    def listing(self):
        """The task list in file order, without the events that join END_GRAPH."""
        return [f"{task['type'][6:].lower()} {task['event']}" if task["type"] in EVENTS else label(task)
                for task in self.tasks if task["type"] != "END_GRAPH" and task.get("reason") != "join"]

    def pairs(self):
        """The reasons of the event pairs, except joins."""
        return sorted(task["reason"] for task in self.tasks
                      if task["type"] == "EVENT_WAIT" and task["reason"] != "join")

    def ended_before(self):
        """For each task by label, and for END_GRAPH, the labels of those that always end before it starts."""
        seen, recorded, result = {}, {}, {}
        for task in self.tasks:
            known = seen.get(task["stream"], frozenset())
            if task["type"] == "EVENT_RECORD":
                recorded[task["event"]] = known
            elif task["type"] == "EVENT_WAIT":
                known |= recorded.pop(task["event"])
            elif task["type"] == "END_GRAPH":
                result["END_GRAPH"] = known
            else:
                result[label(task)] = known
                known |= {label(task)}
            seen[task["stream"]] = known
        return result

    def deepest_queue(self):
        depths = [0] * self.summary["stream_num"]
        for task in self.tasks:
            depths[task["stream"]] += {"EVENT_WAIT": 2, "CUSTOM_KERNEL": 5}.get(task["type"], 1)
        return max(depths)

    def buffers(self):
        """The byte range of each buffer, by name."""
        return {buffer["name"]: range(buffer["offset"], buffer["offset"] + buffer["size"])
                for buffer in self.read_json("model/memory.json")["buffers"]}

    def share_bytes(self, first, second):
        a, b = self.buffers()[first], self.buffers()[second]
        return max(a.start, b.start) < min(a.stop, b.stop)
