def analysed(wildcards):
    return sweep_run.receipts("analyse", {wildcards.job} & sweep_run.plan.analyses.keys())


rule analyse:
    """Find a sweep's boundaries and best ratios, and compare theory with simulation."""
    input:
        lambda wildcards: sweep_run.receipts("collect", sweep_run.plan.needs[wildcards.job]),
    output:
        touch(receipt("analyse")),
    localrule: True
    priority: sweep_run.urgency
    run:
        sweep_run.analyse(wildcards.job)


rule figures:
    """Draw a sweep's figures."""
    input:
        analysed,
    output:
        touch(receipt("figures")),
    localrule: True
    priority: sweep_run.urgency
    run:
        sweep_run.draw(wildcards.job)


rule export:
    """Copy a sweep to the formats that the config lists under `export`."""
    input:
        analysed,
    output:
        touch(receipt("export")),
    localrule: True
    run:
        sweep_run.export(wildcards.job)


rule report:
    """Put the figures and the comparisons on one page."""
    input:
        lambda wildcards: sweep_run.receipts("figures", sweep_run.plan.figures),
        lambda wildcards: sweep_run.receipts("export", sweep_run.plan.exports),
    output:
        touch(receipt("report")),
    localrule: True
    run:
        sweep_run.conclude()
