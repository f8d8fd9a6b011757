"""Exact inference on a factor graph, by writing a *program* of table operations and running it.

    structure    the graph and the question, as arrays    program      the format, with an example
    selection    which factors matter                     narrowing    which states are possible
    orders/      the search for an elimination order      elimination  the steps, from an order
    placement    where their tables lie in memory         contraction  the arithmetic of a step
    readout      answers from the finished tables         kernels      the compiled entry points

`solver` and `sink_groups` take on costly questions, `beam` and `bounding` the search for the best
states, and `row_loop` and `circuits/` tables of questions.
"""
