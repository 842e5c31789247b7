"""The stages of model averaging, and the groups and signals that any method can take from them.

1. Linearise (`pilot`) and 2. whiten (`background`) give the least-squares problem in `working`.
3. Sample (`sampler`) draws supports.
4. Average (`targets`, `average`, `stopping`) fits each target beside them.
5. Report (`errors`, `signals`, `groups`) turns the fits into intervals and tests.
"""
