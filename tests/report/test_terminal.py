from tests.report.runs import around, make_run, on_terminal


def test_terminal_keeps_every_name_and_number_whole():
    methods = {f"method-{number}-long": around(0.5 + number / 50, number) for number in range(8)}
    run = make_run({"comp.sys.ibm.pc.hardware": methods, "talk.politics.mideast": methods})
    shown = on_terminal(run)
    assert max(map(len, shown.splitlines())) <= 80
    wanted = {"comp.sys.ibm.pc.hardware", *methods, *(f"{0.5 + number / 50:.3f}±0.007" for number in range(8))}
    assert wanted <= set(shown.replace("*", "").replace("~", "").split())


def test_one_dataset_is_one_table_with_a_row_for_each_method():
    means = {"milud": 0.8, "pu-skc": 0.798, "ki-svm": 0.5}
    methods = {
        name: [{"accuracy": value, "brier": value} for value in around(mean, turn)]
        for turn, (name, mean) in enumerate(means.items())
    }
    lines = [line.split() for line in on_terminal(make_run({"d": methods}, metrics=["accuracy", "brier"])).splitlines()]
    assert [line for line in lines if len(line) == 3 and "±" in line[1]] == [
        ["MILUD", "0.800±0.007*", "0.800±0.007"],
        ["PU-SKC", "0.798±0.007~", "0.798±0.007"],
        ["KI-SVM", "0.500±0.007", "0.500±0.007*"],
    ]
