"""Naive Bayes, with a group of features for each kind.

A group is made from the arrays that its `learned` gave, which are also what a file holds. It scores
the features at its `places`, which are rows of the codes or of the numbers.
"""
