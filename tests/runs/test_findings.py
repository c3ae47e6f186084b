"""The findings allow for the samples below the limit that a run ignored."""

import numpy as np

from runs.conftest import table
from support import write


def test_ignored_samples_make_no_finding_against_a_true_model(run):
    """Half of the last samples of the low dose are below the limit, so those that are left are too high."""
    rng, lines, records = np.random.default_rng(1), ["C,SUBJ,TIME,AMT,CONC,WT,FLAG,BLQ,SITE"], []
    for subject in range(1, 201):
        site, dose = ("Oslo", 1) if subject % 2 else ("Bern", 100)
        for time, predicted in ((1, 50 * dose), (8, dose)):
            observed = round(predicted * rng.lognormal(0, 0.6), 2)
            below = int(observed < 1.5)
            lines.append(f".,{subject},{time},.,{observed},70,{2 * below},{below},{site}")
            if not below:
                records.append((subject, time, observed, observed, predicted, observed - predicted, 0.5))
    write(run.path, "run/sdtab", table("ID TIME IPRED CONC PRED RES WRES", records))
    etas = [(subject, 0.01, -0.1, fitted) for subject, time, fitted, *_ in records if time == 1]
    write(run.path, "run/patab", table("ID ETA1 ETA2 IPRED", etas))
    counts = [f"{count:9d}" for count in (len(records), len(records), 200)]
    run.change("run/1.lst", *("SET:        8", f"SET:{counts[0]}", "RECS:        5", f"RECS:{counts[1]}"))
    run.change("run/1.lst", "INDIVIDUALS:        3", f"INDIVIDUALS:{counts[2]}")
    run.change("run/1.lst", "3           3", "200         200")

    def differing(data):
        write(run.path, "pk.csv", "\n".join([*data, ""]))
        analysis = run.errors(blq="BLQ", subgroups=["SITE"])
        rows = (analysis.summary() + analysis.screen()).numbers.query("statistic == 'differs' and value == 1")
        return set(rows.variable.fillna("the subgroup"))

    assert differing(lines) == set()
    assert differing([line for line in lines if ",2,1," not in line[-12:]]) >= {"TIME", "the subgroup"}
