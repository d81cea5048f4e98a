"""Lays a graph out in columns, for `agents/topology_picture.html`."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import mean

from agents.topology import Graph, Node

WIDTH, HEIGHT = 200, 46
COLUMN_STEP, ROW_STEP = 270, 54
MARGIN, TOP = 2, 28


@dataclass
class Box:
    node: Node
    neighbours: list[Node]
    x: int
    y: int
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Picture:
    columns: list[tuple[str, int, list[Box]]]
    """Heading, left edge and boxes from the top down, which is also the order of the Tab key."""
    lines: list[str]
    width: int
    height: int
    box_width: int = WIDTH
    box_height: int = HEIGHT


def draw(graph: Graph) -> Picture:
    columns = _ordered_columns(graph)
    boxes: dict[Node, Box] = {}
    tallest = max(range(len(columns)), key=lambda index: len(columns[index]))
    # From the tallest column outwards, each box is level with its neighbours if there is room.
    for index in sorted(range(len(columns)), key=lambda index: abs(index - tallest)):
        x, free, nodes = MARGIN + index * COLUMN_STEP, TOP, columns[index]
        for row, node in enumerate(nodes):
            levels = [boxes[other].y for other in graph.neighbours[node] if other in boxes]
            lowest = TOP + (len(columns[tallest]) - len(nodes) + row) * ROW_STEP
            y = max(free, min(lowest, round(mean(levels or [free]))))
            boxes[node], free = Box(node, list(graph.neighbours[node]), x, y), y + ROW_STEP
    for box in boxes.values():
        box.lines = [_line(box, boxes[other]) for other in box.neighbours]
    return Picture(
        columns=[(_heading(c), boxes[c[0]].x, [boxes[node] for node in c]) for c in columns],
        lines=list(dict.fromkeys(line for box in boxes.values() for line in box.lines)),
        width=(len(columns) - 1) * COLUMN_STEP + WIDTH + 2 * MARGIN,
        height=max(box.y for box in boxes.values()) + HEIGHT + MARGIN,
    )


def _ordered_columns(graph: Graph) -> list[list[Node]]:
    """Agents keep their order. Further out, nodes follow their neighbours, so few lines cross."""
    columns = defaultdict(list)
    for node in graph.neighbours:
        columns[node.kind.column].append(node)
    rows: dict[Node, int] = {}

    def level(node: Node) -> float:
        placed = [rows[other] for other in graph.neighbours[node] if other in rows]
        return mean(placed or [len(graph.neighbours)])

    for number in sorted(columns, key=abs):
        columns[number].sort(key=level)
        rows |= {node: row for row, node in enumerate(columns[number])}
    return [columns[number] for number in sorted(columns)]


def _heading(nodes: list[Node]) -> str:
    return " · ".join(dict.fromkeys(str(node.kind.plural) for node in nodes))


def _line(one: Box, other: Box) -> str:
    left, right = sorted((one, other), key=lambda box: (box.x, box.y))
    start, high, low = left.x + WIDTH, left.y + HEIGHT // 2, right.y + HEIGHT // 2
    end = start if right.x == left.x else right.x  # Within a column, it loops back.
    bend = start + (COLUMN_STEP - WIDTH) // 2
    return f"M{start} {high}C{bend} {high} {bend} {low} {end} {low}"
