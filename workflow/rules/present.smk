rule figures:
    """Draw a sweep's figures, in a process of their own: Matplotlib is not thread-safe."""
    input:
        lambda wildcards: sweep_run.receipts("collect", sweep_run.plan.needs[wildcards.job]),
    output:
        touch(receipt("figures")),
    params:
        figures=lambda wildcards: sweep_run.plan.figures[wildcards.job],
    script:
        "../scripts/figures.py"


rule report:
    """Put all figures on one page."""
    input:
        lambda wildcards: sweep_run.receipts("figures", sweep_run.plan.figures),
    output:
        touch(receipt("report")),
    run:
        sweep_run.conclude()
