"""The agent model, compiled: DFP-style rules (Guthrie and Befus 2021, doi:10.5194/nhess-21-1029-2021).

An agent is a depth of debris on one cell, with a heading and a position inside the cell. Every step has the
same length in any direction, which keeps the grid's axes out of the result. Rows and columns count from the
NaN border that surrounds the terrain.

The rules and their loop share this file because numba renews its cache only when a function's own file changes.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lapilli.core.runout.layout import (
    AHEAD,
    ARRIVALS,
    BINS_PER_TANGENT,
    DEPOSIT_LEAST,
    DEPOSIT_RANGE,
    DONE,
    OUT_OF_ROOM,
    OUT_OF_STEPS,
    PAGE_BITS,
    PAGE_CELLS,
    PAGE_SIDE,
    PAGES,
    QUANTUM,
    SCOUR_LEAST,
    SCOUR_RANGE,
    SLOPE_BINS,
    SQUAD,
    STEPS,
    VISITS,
    WAITING,
    WAYS,
    Heights,
    Motion,
    Record,
    Records,
    Rules,
    Scratch,
    Terrain,
)

_NOBODY = 0
"""A cell numbers its agent from 1."""
_STRIPPED = -1.0
"""Marks a cell whose cover a slide has taken with it."""
_GENTLEST = 0.03
"""The gradient at which the ground steers with half its full pull."""
_THINNEST = 0.1
_RUNS_OF_GRACE = 2
_HALF_ROOT = math.sqrt(0.5)
_FORWARD = np.array([1, _HALF_ROOT, _HALF_ROOT, 0, 0, 0])
_SIDEWAYS = np.outer([1, -1], [0, _HALF_ROOT, -_HALF_ROOT, 1, -1, 0])
_STAY = WAYS - 1
_NINETY_PERCENT = 1.645


# Nothing here allocates, and counting references to the arrays at every call would double the cost of a step.
_compiled = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
_rule = njit(
    error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@_rule
def scramble(key: np.uint64, number: int) -> np.uint64:
    """SplitMix64. Draws depend on run, step and place alone, so changing one flow leaves the others as they were."""
    bits = key + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@_rule
def uniform(bits: np.uint64, which: int) -> float:
    """One of the five independent draws between 0 and 1 that 64 bits hold."""
    return (np.int64((bits >> np.uint64(12 * which)) & np.uint64(4095)) + 0.5) / 4096


@_rule
def coherent_normal(key: np.uint64, x: float, y: float) -> float:
    """A smooth random field of unit variance, whose correlation falls to about 1/e at distance 1."""
    x, y = x + uniform(key, 0), y + uniform(key, 1)
    total = squares = 0.0
    for corner in range(4):
        column, row = int(x) + corner % 2, int(y) + corner // 2
        weight = (1 - abs(x - column)) * (1 - abs(y - row))
        bits = scramble(key, -1 - (row << 32) - column)
        total += weight * (uniform(bits, 0) + uniform(bits, 1) + uniform(bits, 2) + uniform(bits, 3) - 2)
        squares += weight * weight
    return total * math.sqrt(3 / squares)


@_rule
def cover_at(terrain: Terrain, rules: Rules, key: np.uint64, row: int, column: int) -> float:
    """The erodible thickness of a cell in this run: drawn between its bounds where it has them."""
    if len(terrain.cover) == 0 or math.isnan(terrain.cover[0, row - 1, column - 1]):
        return rules.erodible_depth
    median = float(terrain.cover[0, row - 1, column - 1])
    if len(terrain.cover) == 1:
        return median
    x, y = column * terrain.cell_width, row * terrain.cell_height
    draw = coherent_normal(key, x / terrain.correlation_length, y / terrain.correlation_length)
    bound = terrain.cover[1 if draw < 0 else 2, row - 1, column - 1]
    return max(median + (bound - median) * abs(draw) / _NINETY_PERCENT, 0.0)


@_rule
def lesser(first: float, second: float) -> float:
    """One instruction, where `min` takes several to honour NaN."""
    return first if first < second else second


@_rule
def greater(first: float, second: float) -> float:
    return first if first > second else second


@_rule
def at(array: Any, row: int, column: int) -> Any:
    """Unsigned indices spare the test for negative ones."""
    return array[np.uint32(row), np.uint32(column)]


@_rule
def slot_of(scratch: Scratch, row: int, column: int) -> np.uint32:
    page = at(scratch.pages, row >> PAGE_BITS, column >> PAGE_BITS)
    return np.uint32(page * PAGE_CELLS + (row & PAGE_SIDE - 1) * PAGE_SIDE + (column & PAGE_SIDE - 1))


@_rule
def fall_across(ground: Heights, row: int, column: int, rows: int, columns: int) -> tuple[float, float]:
    """Horn's (1981) weighted fall towards east and south, over a window of the given half-widths."""
    north, south, west, east = row - rows, row + rows, column - columns, column + columns
    one_diagonal = at(ground, north, west) - at(ground, south, east)
    other_diagonal = at(ground, south, west) - at(ground, north, east)
    eastward = 2.0 * (at(ground, row, west) - at(ground, row, east)) + (one_diagonal + other_diagonal)
    southward = 2.0 * (at(ground, north, column) - at(ground, south, column)) + (
        one_diagonal - other_diagonal
    )
    return eastward / (8 * columns), southward / (8 * rows)


@_rule
def fall_beside_void(before: float, here: float, after: float) -> float:
    fall = before - here if math.isnan(after) else here - after
    return 0.0 if math.isnan(fall) else fall


@_rule
def fall_within(ground: Heights, row: int, column: int, window: tuple[int, int]) -> tuple[float, float]:
    """The fall per cell over a window, shrunk to fit the grid. NaN if its rim has a void."""
    rows = max(min(window[0], row - 1, ground.shape[0] - 2 - row), 1)
    columns = max(min(window[1], column - 1, ground.shape[1] - 2 - column), 1)
    return fall_across(ground, row, column, rows, columns)


@_rule
def downhill(terrain: Terrain, rules: Rules, row: int, column: int) -> tuple[float, float]:
    """The fall per metre towards east and south: that of the ground underfoot, blended with the hillside's."""
    ground = terrain.ground
    east, south = fall_within(ground, row, column, rules.underfoot)
    if math.isnan(east + south):
        east = fall_beside_void(ground[row, column - 1], ground[row, column], ground[row, column + 1])
        south = fall_beside_void(ground[row - 1, column], ground[row, column], ground[row + 1, column])
    wide_east, wide_south = fall_within(ground, row, column, rules.hillside)
    if not math.isnan(wide_east + wide_south):
        east += rules.hillside_share * (wide_east - east)
        south += rules.hillside_share * (wide_south - south)
    return east / terrain.cell_width, south / terrain.cell_height


@_rule
def survey(terrain: Terrain, rules: Rules, cell: Record, row: int, column: int) -> None:
    """Note a cell's slope and its pull on a heading. The pull fades on flats, which a flow crosses straight."""
    fall_x, fall_y = downhill(terrain, rules, row, column)
    slope = math.sqrt(fall_x * fall_x + fall_y * fall_y)
    pull = (1 - rules.memory) / (slope + _GENTLEST)
    cell.pull_x, cell.pull_y = pull * fall_x, pull * fall_y
    cell.fall_x, cell.fall_y = fall_x * terrain.cell_width, fall_y * terrain.cell_height
    cell.slope_bin = min(slope * BINS_PER_TANGENT, SLOPE_BINS - 1)


@_rule
def turn(rules: Rules, cell: Record, old_x: float, old_y: float, draw: float) -> tuple[float, float, float]:
    """The new heading, and the signed angle through which the ground turned it, in units of 45 degrees."""
    x, y = rules.memory * old_x + cell.pull_x, rules.memory * old_y + cell.pull_y
    if x * x + y * y < 1e-20:
        return math.cos(2 * math.pi * draw), math.sin(2 * math.pi * draw), 0.0
    unit = 1 / math.sqrt(x * x + y * y)
    return x * unit, y * unit, (x * old_y - y * old_x) * unit * (2 * _HALF_ROOT)


@_rule
def wander(rules: Rules, agent: Record, old_veer: float, draw: float) -> None:
    """Aim an agent off its heading by a random veer (a tangent), which it forgets as it forgets its heading."""
    agent.veer = rules.memory * old_veer + rules.wander * (2 * draw - 1)
    unit = 1 / math.sqrt(1 + agent.veer * agent.veer)
    agent.east = (agent.heading_x - agent.veer * agent.heading_y) * unit
    agent.south = (agent.heading_y + agent.veer * agent.heading_x) * unit


@_rule
def scour(rules: Rules, slope_bin: np.uint32, draw: float, cover: float) -> float:
    return lesser(
        rules.by_slope[slope_bin, SCOUR_LEAST] + draw * rules.by_slope[slope_bin, SCOUR_RANGE], cover
    )


@_rule
def deposit(rules: Rules, slope_bin: np.uint32, draw: float, depth: float, bend: float) -> float:
    """Debris has a yield strength, so the thinner a flow, the faster it stalls. Bends drop some too.

    A bend is the running mean of the turns, in which the zigzag along the floor of a gully cancels.
    """
    rate = rules.by_slope[slope_bin, DEPOSIT_LEAST] + draw * rules.by_slope[slope_bin, DEPOSIT_RANGE]
    return lesser(rate / greater(depth, _THINNEST) + depth * rules.turn_loss * abs(bend), depth)


@_rule
def surge(rules: Rules, depth: float) -> float:
    """The depth that moves on. The rest of a deep agent follows as a tail, so a large flow is long, not tall."""
    moving = math.sqrt(rules.surge_depth * depth)
    return moving if depth - moving > rules.spawn_depth else depth


@_rule
def height_at(terrain: Terrain, tilt: Record, change: float, x: float, y: float) -> float:
    """The bed's height at a position. Cells are tilted like the cell `tilt`, since level steps favour the axes."""
    row, column = int(y), int(x)
    return at(terrain.surface, row, column) + change - tilt.fall_x * (x - column) - tilt.fall_y * (y - row)


@_rule
def act(terrain: Terrain, rules: Rules, cell: Record, agent: Record) -> None:
    """What an agent does where it stands: surge, turn, scour and deposit."""
    per_depth, depth = 1 / agent.depth, surge(rules, agent.depth)
    agent.x, agent.y, agent.tail = agent.x * per_depth, agent.y * per_depth, agent.depth - depth
    agent.level = height_at(terrain, cell, cell.change, agent.x, agent.y) + depth
    agent.heading_x, agent.heading_y, turned = turn(
        rules, cell, agent.heading_x * per_depth, agent.heading_y * per_depth, uniform(agent.bits, 0)
    )
    agent.bend = rules.bend_memory * agent.bend * per_depth + (1 - rules.bend_memory) * turned
    wander(rules, agent, agent.veer * per_depth, uniform(agent.bits, 0))
    scoured = scour(rules, cell.slope_bin, uniform(agent.bits, 1), cell.cover)
    settled = deposit(rules, cell.slope_bin, uniform(agent.bits, 2), depth + scoured, agent.bend)
    agent.depth = depth + scoured - settled
    cell.cover, cell.change = greater(cell.cover - scoured, 0.0), cell.change + settled - scoured
    cell.peak, cell.source = greater(cell.peak, depth), agent.source


@_rule
def step_along(rules: Rules, agent: Record, way: int) -> tuple[float, float, float, float]:
    """Where one of an agent's ways ends, and its direction. Left and right swap at random, to favour neither."""
    sideways = _SIDEWAYS[agent.bits >> np.uint64(63), way]
    east = agent.east * _FORWARD[way] - agent.south * sideways
    south = agent.south * _FORWARD[way] + agent.east * sideways
    return agent.x + east * rules.step_columns, agent.y + south * rules.step_rows, east, south


@_rule
def weigh(terrain: Terrain, rules: Rules, scratch: Scratch, agent: Record, way: int) -> float:
    """The normal probability of a way's sector, times the squared head of the flow over the cell it leads to."""
    x, y, _, _ = step_along(rules, agent, way)
    cell, change = scratch.cells[agent.slot], scratch.cells[slot_of(scratch, int(y), int(x))].change
    head = agent.level - height_at(terrain, cell, change, x, y)
    # Beyond the data the head is unknown, and the way counts as open.
    head = 1.0 if math.isnan(head) else greater(head, 0.0)
    return rules.by_slope[cell.slope_bin, AHEAD + (way + 1) // 2] * head * head


@_rule
def offer(
    scratch: Scratch, count: int, depth: float, agent: int, way: int, forced: bool, wanted: bool
) -> int:
    """Write a share, and count it only if wanted. That is quicker than a branch that cannot be foreseen."""
    share = scratch.shares[np.uint32(count)]
    share.depth, share.agent, share.way, share.forced = depth, agent, way, forced
    return count + wanted


@_rule
def spread(rules: Rules, scratch: Scratch, agent: Record, index: int, count: int) -> int:
    """Share an agent among its ways, and return the new count of shares. With no way open, it comes to rest.

    One way, drawn by weight, takes every share too thin to spawn an agent or beyond the limit on spawns.
    """
    weights = scratch.weights[np.uint32(index)]
    count = offer(scratch, count, agent.tail, index, _STAY, False, agent.tail > 0)
    total = weights[0] + weights[1] + weights[2] + weights[3] + weights[4]
    if total == 0:
        scratch.cells[agent.slot].change += agent.depth
        return count
    drawn, passed, mark = 0, 0.0, uniform(agent.bits, 3) * total
    for way in range(4):
        passed += weights[way]
        drawn += passed <= mark
    per_weight, rest, most, forced = (
        agent.depth / total,
        agent.depth,
        count + rules.most_spawns,
        weights[0] == 0,
    )
    for way in range(5):
        depth = weights[way] * per_weight
        spawned = (way != drawn) & (depth >= rules.spawn_depth) & (count < most)
        rest -= depth * spawned
        count = offer(scratch, count, depth, index, way, forced, spawned)
    return offer(scratch, count, rest, index, drawn, forced, rest > 0)


@_rule
def gather(
    scratch: Scratch, waiting: Records, depth: float, x: float, y: float, motion: Motion,
    source: int, draw: float,
) -> Record:  # fmt: skip
    """Add debris to the agent that will stand on a cell in the next step: agents that meet merge."""
    counts, row, column = scratch.counts, int(y), int(x)
    if at(scratch.pages, row >> PAGE_BITS, column >> PAGE_BITS) == 0:
        scratch.pages[row >> PAGE_BITS, column >> PAGE_BITS] = counts[PAGES]
        counts[PAGES] += 1
    slot = slot_of(scratch, row, column)
    cell, fresh = scratch.cells[slot], waiting[np.uint32(counts[WAITING])]
    fresh.row, fresh.column, fresh.slot, fresh.source = row, column, slot, source
    fresh.depth = fresh.x = fresh.y = fresh.heading_x = fresh.heading_y = fresh.veer = fresh.bend = 0.0
    vacant = cell.agent == _NOBODY
    counts[WAITING] += vacant
    cell.agent += vacant * counts[WAITING]
    agent = waiting[np.uint32(cell.agent - 1)]
    agent.depth += depth
    agent.x += depth * x
    agent.y += depth * y
    agent.heading_x += depth * motion[0]
    agent.heading_y += depth * motion[1]
    agent.veer += depth * motion[2]
    agent.bend += depth * motion[3]
    if agent.source != source:
        # Drawn by mass, so that over many runs each source answers for its share of a joint flow.
        kept, lost = (source, agent.source) if draw * agent.depth < depth else (agent.source, source)
        agent.source, scratch.flows[lost].joined = kept, kept
    return cell


@_rule
def travel(
    terrain: Terrain, rules: Rules, scratch: Scratch, waiting: Records, agent: Record, share: Record
) -> None:
    x, y, east, south = step_along(rules, agent, share.way)
    if math.isnan(at(terrain.surface, int(y), int(x))):
        scratch.flows[agent.source].outflow += share.depth
        return
    # A flow that was blocked ahead goes on in the direction it was forced into.
    heading = (east, south, 0.0) if share.forced else (agent.heading_x, agent.heading_y, agent.veer)
    gather(scratch, waiting, share.depth, x, y, (*heading, agent.bend), agent.source, uniform(agent.bits, 4))


@_rule
def arrive(terrain: Terrain, rules: Rules, scratch: Scratch, agent: Record, run: int, key: np.uint64) -> None:
    """Keep the books when a source's flow first reaches a cell in a run."""
    cell, flow, counts = scratch.cells[agent.slot], scratch.flows[agent.source], scratch.counts
    earlier = cell.arrival
    while earlier:
        if scratch.arrivals[earlier - 1].source == agent.source:
            return
        earlier = scratch.arrivals[earlier - 1].earlier
    if cell.arrival == 0:
        if scratch.totals[agent.slot, 0] == 0:
            survey(terrain, rules, cell, agent.row, agent.column)
        cell.cover = (
            0.0 if cell.cover == _STRIPPED else cover_at(terrain, rules, key, agent.row, agent.column)
        )
    arrival = scratch.arrivals[counts[ARRIVALS]]
    arrival.slot, arrival.source, arrival.earlier = agent.slot, agent.source, cell.arrival
    counts[ARRIVALS] += 1
    cell.arrival = counts[ARRIVALS]
    flow.cells += 1
    x, y = agent.column * terrain.cell_width, agent.row * terrain.cell_height
    reach_toe(flow, x, y, at(terrain.ground, agent.row, agent.column))
    if len(terrain.watched) and terrain.watched[agent.row - 1, agent.column - 1]:
        visit = scratch.visits[counts[VISITS]]
        visit.run, visit.row, visit.column, visit.source = run, agent.row, agent.column, agent.source
        counts[VISITS] += 1


@_rule
def reach_toe(flow: Record, x: float, y: float, z: float) -> None:
    """A flow's toe is its farthest cell from its top."""
    east, south = x - flow.top_x, y - flow.top_y
    length = math.sqrt(east * east + south * south)
    if length > flow.length:
        flow.length, flow.toe_x, flow.toe_y, flow.toe_z = length, x, y, z


@_rule
def advance(
    terrain: Terrain,
    rules: Rules,
    scratch: Scratch,
    squad: Records,
    waiting: Records,
    run: int,
    key: np.uint64,
) -> None:
    """One step of a squad of agents."""
    count, weights = 0, scratch.weights
    for index, agent in enumerate(squad):
        cell = scratch.cells[agent.slot]
        maybe_new = (cell.arrival == 0) | (cell.source != agent.source)
        count = offer(scratch, count, 0.0, index, _STAY, False, maybe_new)
    for share in scratch.shares[:count]:
        arrive(terrain, rules, scratch, squad[share.agent], run, key)
    for agent in squad:
        act(terrain, rules, scratch.cells[agent.slot], agent)
    for index, agent in enumerate(squad):
        # All five are read before any is written, so that the agent stays in registers.
        own, place = weights[np.uint32(index)], (terrain, rules, scratch, agent)
        own[0], own[1], own[2], own[3], own[4] = (
            weigh(*place, 0), weigh(*place, 1), weigh(*place, 2), weigh(*place, 3), weigh(*place, 4)
        )  # fmt: skip
    count = 0
    for index, agent in enumerate(squad):
        count = spread(rules, scratch, agent, index, count)
    for share in scratch.shares[:count]:
        travel(terrain, rules, scratch, waiting, squad[share.agent], share)


@_rule
def has_room(scratch: Scratch) -> bool:
    """Whether all that one more squad could do would fit."""
    counts = scratch.counts
    return (
        ((counts[PAGES] + SQUAD * WAYS) * PAGE_CELLS <= len(scratch.cells))
        & (counts[WAITING] + SQUAD * WAYS < scratch.agents.shape[1])
        & (counts[ARRIVALS] + SQUAD <= len(scratch.arrivals))
        & (counts[VISITS] + SQUAD <= len(scratch.visits))
    )


@_rule
def release(terrain: Terrain, rules: Rules, scratch: Scratch, slide: Record, key: np.uint64) -> None:
    """Start an agent at rest. A slide with no depth of its own takes the cover's."""
    row, column, flow = slide.row + 1, slide.column + 1, scratch.flows[slide.source]
    depth = cover_at(terrain, rules, key, row, column) if math.isnan(slide.depth) else slide.depth
    if depth <= 0:
        return
    cell = gather(
        scratch, scratch.agents[0], depth, column + 0.5, row + 0.5, (0.0, 0.0, 0.0, 0.0), slide.source, 0.0
    )
    cell.cover = _STRIPPED
    if flow.released == 0:
        flow.joined = slide.source
    if flow.released == 0 or terrain.ground[row, column] > flow.top_z:
        flow.top_x = flow.toe_x = column * terrain.cell_width
        flow.top_y = flow.toe_y = row * terrain.cell_height
        flow.top_z = flow.toe_z = terrain.ground[row, column]
    flow.released += depth


@_rule
def close_run(scratch: Scratch, first_visit: int) -> None:
    """Add a finished run to the totals, and put back the cells it touched."""
    for index in range(first_visit, scratch.counts[VISITS]):
        visit = scratch.visits[index]
        visit.depth = scratch.cells[slot_of(scratch, visit.row, visit.column)].peak
    for arrival in scratch.arrivals[: scratch.counts[ARRIVALS]]:
        if arrival.earlier:
            continue
        cell, totals = scratch.cells[arrival.slot], scratch.totals[arrival.slot]
        raised, lowered = greater(cell.change, 0.0), greater(-cell.change, 0.0)
        totals[0] += 1
        totals[1] += int(cell.peak / QUANTUM + 0.5)
        totals[2] += int(raised / QUANTUM + 0.5)
        totals[3] += int(lowered / QUANTUM + 0.5)
        scratch.flows[cell.source].deposit += raised
        scratch.flows[cell.source].scour += lowered
        cell.change = cell.cover = cell.peak = 0
        cell.arrival = 0
    scratch.counts[ARRIVALS] = 0


@_rule
def measure_flows(flows: Records) -> None:
    """A flow that joined another reaches as far as they go together."""
    for flow in flows:
        leader = flow
        for _ in range(8 if flow.released else 0):
            leader = flows[leader.joined]
            if leader.toe_z < flow.toe_z:
                reach_toe(flow, leader.toe_x, leader.toe_y, leader.toe_z)


@_rule
def simulate_run(
    terrain: Terrain,
    rules: Rules,
    scratch: Scratch,
    slides: Records,
    run: int,
    key: np.uint64,
    most_steps: int,
) -> int:
    """Release the slides, and move all agents in turn until none is left.

    That happens: every step deposits some depth, deposits are never scoured, and the cover is finite.
    """
    counts, step = scratch.counts, 0
    for slide in slides:
        if not has_room(scratch):
            return OUT_OF_ROOM
        release(terrain, rules, scratch, slide, key)
    while counts[WAITING]:
        agents, waiting = scratch.agents[step & 1][: counts[WAITING]], scratch.agents[1 - (step & 1)]
        step += 1
        counts[WAITING] = 0
        counts[STEPS] += len(agents)
        if counts[STEPS] > most_steps:
            return OUT_OF_STEPS
        step_key = scramble(key, step)
        for agent in agents:
            scratch.cells[agent.slot].agent = _NOBODY
            agent.bits = scramble(step_key, (agent.row << 32) + agent.column)
        for first in range(0, len(agents), SQUAD):
            if not has_room(scratch):
                return OUT_OF_ROOM
            advance(terrain, rules, scratch, agents[first : first + SQUAD], waiting, run, key)
    return DONE


@_compiled
def simulate_runs(
    terrain: Terrain, rules: Rules, scratch: Scratch, flows: Records, slides: Records, spans: NDArray[np.int64],
    seed: int, first_run: int, most_steps: int,
) -> int:  # fmt: skip
    """Simulate a run for each row of `flows`, whose slides are `slides[span[0]:span[1]]`.

    It gives up as soon as the runs so far have clearly taken more than `most_steps` each.
    """
    for index in range(len(flows)):
        run, first_visit = first_run + index, scratch.counts[VISITS]
        key = scramble(scramble(np.uint64(seed), 1), run)
        own = Scratch(
            scratch.pages, scratch.cells, scratch.totals, scratch.arrivals, scratch.agents, flows[index],
            scratch.visits, scratch.weights, scratch.shares, scratch.counts,
        )  # fmt: skip
        allowed = most_steps * (index + _RUNS_OF_GRACE)
        status = simulate_run(
            terrain, rules, own, slides[spans[index, 0] : spans[index, 1]], run, key, allowed
        )
        if status != DONE:
            return status
        close_run(own, first_visit)
        measure_flows(flows[index])
    return DONE
