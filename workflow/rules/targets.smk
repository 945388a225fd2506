rule deliver:
    """Check that a result which was asked for by its path is there, and has no failed point."""
    input:
        lambda wildcards: sweep_run.targets.inputs_for_delivery(wildcards.job),
    output:
        touch(receipt("deliver")),
    localrule: True
    run:
        sweep_run.deliver(wildcards.job)


# Snakemake deletes a rule's outputs before it runs and if it fails. It also finds a rule by its
# log, which it leaves alone if the rule has no action. So this rule must have neither of those.
rule result:
    """Stand for a store, an analysis, a figure or the report, as a target or as a rule's input."""
    input:
        lambda wildcards: sweep_run.targets.inputs_for(wildcards.result),
    log:
        "{result}",
    wildcard_constraints:
        result=sweep_run.result_pattern,
    params:
        caption=lambda wildcards: sweep_run.targets.caption(wildcards.result),
