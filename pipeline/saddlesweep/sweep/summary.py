"""A plan in words: what is done, what is left and what that will take."""

from saddlesweep.sweep.plan import Plan
from saddlesweep.sweep.storage.store import Store


def summary(plan: Plan, stores: list[Store] | None = None, goal: str = "") -> str:
    """Of the whole study, or of the `stores` that some other `goal` needs."""
    if plan.is_empty:
        return f"{plan.study.results} is up to date with {plan.study.source}."
    stores = stores or plan.all_stores
    missing = {s.label: plan.missing[job] for job, s in plan.stores.items() if s in stores}
    lines, disk = [f"Plan for {goal or plan.study.source}:"], 0
    for store in stores:
        family, tiles = store.family, missing.get(store.label, [])
        left = sum(tile.size for tile in tiles if tile.request.method.name == family.method.name)
        total = sum(member.size for member in family.members)
        unit = "simulation" if family.method.size else "point"
        lines.append(f"  {store.label}: {_count(left, unit)} to do, {total - left:,} done")
        if store.label in missing:
            disk += store.row_bytes * (left + family.size)
            if store.path.exists():
                lines.append(f"    because {'; '.join(plan.reasons[store.label])}")
    if tiles := list({tile.path: tile for each in missing.values() for tile in each}.values()):
        hours = sum(tile.seconds for tile in tiles) / 3600
        time = f"{hours:,.1f}" if hours >= 1 else f"{max(hours, 0.001):.3f}"
        lines.append(
            f"  {_count(len(tiles), 'tile')}: roughly {time} core-hours, "
            f"{_bytes(max(tile.memory for tile in tiles))} of memory a worker, "
            f"and at most {_bytes(disk)} of disk"
        )
    return "\n".join(lines)


def _count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
