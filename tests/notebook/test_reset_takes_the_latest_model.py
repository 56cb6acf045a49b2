"""A `%%topology` cell that is run again, and the simulations that were made before."""

DEVICE = "%%device Clock\ngap = 1\ndef start_up(self):\n    DELAY(self.gap)"
FIRST = "%%topology model;\na = Clock(gap=2)"
SECOND = "%%topology model;\nb[2] = Clock(gap=5)"


def test_reset_takes_the_latest_model(notebook):
    notebook(DEVICE, FIRST, "sim = Simulation(model); sim.run(); sim.watch('a.gap')", FIRST, SECOND)
    assert notebook("sim.outdated, sim.back().time") == (["model"], 0)
    assert "no longer fitted" in notebook("str(sim.reset())")
    outcome = notebook("list(sim), sim.run().time, sim.outdated, sim.model is model")
    assert outcome == (["b[0]", "b[1]"], 5, [], True)


def test_a_simulation_of_a_model_that_was_already_replaced_keeps_it(notebook):
    notebook(DEVICE, FIRST, "old = model", SECOND, "sim = Simulation(old); sim.reset()")
    assert notebook("sim.outdated, sim.run().time") == ([], 2)


def test_the_panel_shows_the_latest_model_after_a_reset(notebook, capsys):
    notebook(DEVICE, FIRST, "sim = Simulation(model); panel = debug(sim); sim.step()", SECOND)
    assert notebook("sim.reset(); sim.step().event_count") == 1
    assert "Traceback" not in capsys.readouterr().err


def test_the_panel_lists_the_new_devices_and_keeps_a_choice_that_is_still_there(notebook):
    both = f"{SECOND}\na = Clock"
    notebook(DEVICE, FIRST, "sim = Simulation(model); panel = debug(sim)")
    notebook("panel.source.devices.value = 'a'")
    listed = "panel.controls.reset.click(); [one for _, one in panel.source.devices.options[1:]]"
    assert notebook(both, listed) == ["b[0]", "b[1]", "a"]
    assert notebook("panel.source.devices.value, panel.source.device") == ("a", "a")
    assert notebook(SECOND, listed) == ["b[0]", "b[1]"]
    assert notebook("panel.source.devices.value, panel.source.device") == ("", "b[0]")


def test_the_panel_warns_of_a_new_model_with_no_event_loop(notebook):
    notebook(DEVICE, FIRST, "panel = debug(model)", SECOND)
    assert "model has changed" in notebook("panel.controls.status.value")
