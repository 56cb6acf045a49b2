"""Finding tasks that wait for one another, and that nothing can free."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from types import FrameType, MethodType
from typing import Any, TypeVar

from csimnb.debugging.frames import own_lines
from csimnb.kernel import (
    Entry,
    Kernel,
    Need,
    due_tasks,
    has_ever_received,
    is_any_full,
    is_owed_a_reply,
    kind_of,
    listens_to_all,
    need_of,
    queued_tasks,
    resource_cycle,
    span_at,
)
from csimnb.source.flow import endless_loop_around
from csimnb.source.outline import UNKNOWN, outline_of, own_nodes
from csimnb.source.reach import (
    ALWAYS_WAITS,
    ANYTHING,
    RECEIVES,
    Action,
    Reach,
    Scope,
)
from csimnb.source.transform import original_of

_Node = TypeVar("_Node", bound=Hashable)
_WAITS = (*ALWAYS_WAITS, "SEND", "get", "put", "acquire")
_MEETS = {"RECEIVE": RECEIVES, "RESUME": ("RESUME", "RESUME_ALL")}  # the verbs that meet a need


def find_deadlock_cycle(kernel: Kernel, has_finished: bool) -> list[Entry]:
    """Tasks of which each waits for the next; none if there is no deadlock."""
    cycle = resource_cycle(kernel)
    if not cycle and is_any_full(kernel):
        cycle = _FullBuffers(kernel).cycle()
    return cycle if cycle or not has_finished else _awaited_replies(kernel)


def _cycle_through(edges: Mapping[_Node, list[_Node]], starts: list[_Node]) -> list[_Node]:
    """A shortest cycle through the first of `starts` that is on one."""
    edges = _without_dead_ends(edges)
    if not any(start in edges for start in starts):
        return []
    import networkx as nx

    graph = nx.DiGraph(
        {node: [one for one in ahead if one in edges] for node, ahead in edges.items()}
    )
    parts = {node: part for part in nx.strongly_connected_components(graph) for node in part}
    for start in (start for start in starts if start in parts):
        if ahead := [one for one in edges[start] if one in parts[start]]:
            return [start, *nx.shortest_path(graph, ahead[0], start)[:-1]]
    return []


def _without_dead_ends(edges: Mapping[_Node, list[_Node]]) -> dict[_Node, list[_Node]]:
    """Most graphs have no cycle, and then nothing is left."""
    left = {node: sum(one in edges for one in ahead) for node, ahead in edges.items()}
    behind: dict[_Node, list[_Node]] = defaultdict(list)
    for node, ahead in edges.items():
        for one in ahead:
            behind[one].append(node)
    ends = [node for node, count in left.items() if not count]
    for end in ends:
        for node in behind[end]:
            left[node] -= 1
            ends += [node] * (not left[node])
    return {node: ahead for node, ahead in edges.items() if left[node]}


class _FullBuffers:
    """A cycle in which someone waits for room. Other events may be left, such as a clock's."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.needs = {task: need_of(task) for task in queued_tasks(kernel)}
        self.actions = cache(lambda task: list(_actions(kernel, task)))

    def cycle(self) -> list[Entry]:
        stuck = [task for task, need in self.needs.items() if not need.may_end_anyway]
        return self._cycle_among(stuck) and self._cycle_among(self._never_freed(stuck))

    def _cycle_among(self, tasks: list[Entry]) -> list[Entry]:
        """The graph leads from a task to what it needs, and from there to who could do that."""
        edges: dict[Any, list[Any]] = {}
        wanted = {key for task in tasks for key in _keys(self.needs[task])}
        stores: dict[int, list[Need]] = defaultdict(list)  # the full ones, by who gets from them
        for need in {need.store: need for need in map(self.needs.get, tasks) if need}.values():
            for device in need.takers:
                stores[device].append(need)
        for task in tasks:
            need = self.needs[task]
            edges[task] = [*need.holders, *_keys(need)]
            for action in self.actions(task):
                keys = _met_by(task, action)
                if action.verb == "get" and not action.is_certain:
                    keys += [("get", id(full.store)) for full in stores[task.device]]
                for key in wanted.intersection(keys):
                    edges.setdefault(key, []).append(task)
        full = [task for task in tasks if self.needs[task].verb in ("RECEIVE", "get")]
        return [node for node in _cycle_through(edges, full) if isinstance(node, Entry)]

    def _never_freed(self, tasks: list[Entry]) -> list[Entry]:
        """Those that no task which can still run might free, directly or through others."""
        stuck = dict.fromkeys(tasks)
        waiting: dict[Any, list[Entry]] = defaultdict(list)
        for task in tasks:
            need = self.needs[task]
            for key in (*need.holders, *_keys(need), (need.verb,)):
                waiting[key].append(task)
        free = [*due_tasks(self.kernel), *(task for task in self.needs if task not in stuck)]
        for task in free:
            keys: list[Any] = [task]
            for action in self.actions(task):
                if action.verb in (ANYTHING, "INTERRUPT", "CSIM_PREEMPT_EVENT", "CRASH", "RESTART"):
                    return []
                is_vague = action.verb in ("get", "put") and not action.is_certain
                keys += [(action.verb,)] if is_vague else _met_by(task, action)
            for freed in (one for key in keys for one in waiting.pop(key, ())):
                if freed in stuck:
                    del stuck[freed]
                    free.append(freed)
            if not stuck:
                break
        return list(stuck)


def _keys(need: Need) -> list[tuple[object, ...]]:
    """What would meet a need. A port that is None stands for one that the code does not spell."""
    if need.ports:
        ports = [(device, name) for device, port in need.ports for name in (port, None)]
        return [(need.verb, *port) for port in ports]
    return [(need.verb, id(need.store))] if need.verb else []


def _met_by(task: Entry, action: Action) -> list[tuple[object, ...]]:
    verb = next((need for need, verbs in _MEETS.items() if action.verb in verbs), action.verb)
    if verb in ("SEND", "RECEIVE"):
        return [(verb, task.device, None if action.target is UNKNOWN else action.target)]
    return [(verb, id(None if verb == "RESUME" else action.target))]


def _actions(kernel: Kernel, task: Entry) -> Iterator[Action]:
    """What a task may do from now on, itself or through the routines that it starts."""
    reach = Reach(follows_triggers=True)
    if kind_of(task) == "thread":
        for frame, _ in own_lines(kernel, task):
            yield from reach.of_scope(_scope(frame), span_at(frame.f_code, frame.f_lasti))
        return
    routine = task.routine
    device = kernel.devices[task.device]
    yield from reach.of_routine(
        MethodType(routine.function, device) if routine.owner else routine.function
    )


def _scope(frame: FrameType) -> Scope:
    return Scope(frame.f_code, frame.f_globals, frame.f_locals)


def _awaited_replies(kernel: Kernel) -> list[Entry]:
    """When no event is left: a cycle of devices, not all of which are idle after their work.

    A wait that several devices could end counts only if all of them are stuck too. So a server
    that listens to a finished source, as well as to its idle workers, is idle.
    """
    awaited = {task: _awaited(task) for task in queued_tasks(kernel)}
    stuck: dict[int, dict[Entry, None]] = defaultdict(dict)
    dependants: dict[int | Entry, list[Entry]] = defaultdict(list)
    for task, others in awaited.items():
        if others:
            stuck[task.device][task] = None
        for other in others:
            dependants[other].append(task)
    idle = [
        one
        for one in dependants
        if not (awaited.get(one) if isinstance(one, Entry) else one in stuck)
    ]
    while idle:
        for task in dependants[idle.pop()]:
            if task in stuck.get(task.device, ()):
                del stuck[task.device][task]
                idle.append(task)
                if not stuck[task.device]:
                    del stuck[task.device]
                    idle.append(task.device)
    tasks = [task for own in stuck.values() for task in own]
    is_idle = _Idleness(kernel)
    starts = [task for task in tasks if not is_idle(task)]
    threads = (task for task in tasks if kind_of(task) == "thread")
    if not any(map(has_ever_received, tasks)) and all(
        t.routine.name == "start_up" for t in threads
    ):
        starts = tasks  # each waits for another to begin
    if not starts:
        return []
    edges: dict[Any, list[Any]] = {device: list(own) for device, own in stuck.items()}
    edges |= {task: awaited[task] for task in tasks}
    return [node for node in _cycle_through(edges, starts) if isinstance(node, Entry)]


def _awaited(task: Entry) -> list[int | Entry]:
    """The devices at the far ends of its ports, and the threads that hold what it wants."""
    need = need_of(task)
    if (need.may_end_anyway and not need.verb) or listens_to_all(task):
        return []
    return [*(device for device, _ in need.ports), *need.holders]


class _Idleness:
    """Tells whether a task waits for the next request, rather than for a reply."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.known: dict[tuple[object, ...], bool] = {}

    def __call__(self, task: Entry) -> bool:
        if need_of(task).verb != "SEND":
            return False
        if kind_of(task) != "thread":
            return not is_owed_a_reply(task)
        frames = [frame for frame, _ in own_lines(self.kernel, task)]
        key = (task.routine, *((id(frame.f_code), frame.f_lasti) for frame in frames))
        if key not in self.known:
            self.known[key] = _is_first_wait_of_endless_loop(frames)
        return self.known[key]


def _is_first_wait_of_endless_loop(frames: list[FrameType]) -> bool:
    for frame in reversed(frames):
        outline = outline_of(original_of(frame.f_code), frame.f_globals)
        wait: Any = outline and outline.node_at(span_at(frame.f_code, frame.f_lasti))
        if outline is None or wait is None:
            return False
        loop = endless_loop_around(outline, wait, frame.f_globals)
        nodes = (
            node for part in ([loop] if loop else outline.syntax.body) for node in own_nodes(part)
        )
        before = (node for node in nodes if _end(node) < _end(wait))
        if any(one.verb in _WAITS for one in Reach(False).of_nodes(_scope(frame), outline, before)):
            return False
        if loop is not None:
            return True
    return False


def _end(node: Any) -> tuple[int, int]:
    node = getattr(node, "context_expr", node)
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
