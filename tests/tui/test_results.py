import re

import numpy as np

from lapilli.datasets.spatial.geotiff import write_raster


def row(user, name):
    return [int(figure) for figure in re.search(rf" {name}((?: +\d+)+)", user.screen)[1].split()]


async def test_a_threshold_is_not_carried_to_a_map_in_another_unit(session, project, valley, lapilli):
    share = np.zeros(valley.shape, np.float32)
    share[10:20, 20], share[20:30, 20], share[30:40, 20] = 0.9, 0.3, 0.02
    for name, values, threshold in (("shares", share, 0.05), ("counts", 1000 * share, 50)):
        write_raster(project / f"{name}.tif", values, valley)
        files = "--prediction", project / f"{name}.tif", "--footprints", project / "footprints.geojson"
        assert not lapilli(
            "runout", "evaluate", *files, "--threshold", threshold, "--out", project / "runs" / name
        ).code
    async with session((200, 50)) as user:
        await user.press("5", "space", "down", "space")
        user.app.page.analyses.update(str(project / "runs" / "shares"))
        await user.sees("shares, whole event above 0.05", "counts, whole event above 50")
        assert row(user, "TP") == [20, 20]
        await user.press("e")
        await user.answer("0.5")
        assert row(user, "TP") == [10, 20]
        user.app.page.analyses.update(str(project / "runs" / "counts"))
        await user.sees("Threshold 50 ")
