from lapilli.datasets.demo.monitoring import write_monitoring


def test_tuning_a_forecaster_gives_the_same_files_on_a_cluster(lapilli, tmp_path, cluster):
    (_, series, *_), (_, eruptions, *_) = write_monitoring(tmp_path, 0)
    command = "eruption", "tune", series, "--eruptions", eruptions, "--variables", "vt_shallow,tilt_summit"
    grid = "--window", 7, "--k", 20, "--features", "all", "--json"
    here = lapilli(*command, *grid, "--workers", 1, "--out", "here").json
    assert lapilli(*command, *grid, "--scheduler", cluster.address, "--out", "there").json == here
    for name in ("trials.csv", "validation.csv", "model.json"):
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()
