"""The published posteriors, from plain lists of the labels that each branch has met."""

from collections import Counter, defaultdict


class Twin:
    """A path is a tuple of (feature, value) pairs; a tree maps paths to the features they test."""

    def __init__(self):
        self.labels = defaultdict(list)

    def simulate(self, tree, x, y):
        path = ()
        self.labels[path].append(y)
        while True:
            for test in x.items():
                self.labels[(*path, test)].append(y)
            if path not in tree:
                return
            path = (*path, (tree[path], x[tree[path]]))

    def posterior(self, tree, path=()):
        if path not in tree:
            return beta_posterior(self.labels[path])
        children = [p for p in self.labels if p and p[:-1] == path and p[-1][0] == tree[path]]
        total = sum(len(self.labels[child]) for child in children)
        parts = [(len(self.labels[c]) / total, *self.posterior(tree, c)) for c in children]
        return sum(p * mean for p, mean, _ in parts), sum(p**2 * var for p, _, var in parts)

    def gini(self, path):
        labels = self.labels[path]
        return 1 - sum((count / len(labels)) ** 2 for count in Counter(labels).values())


def beta_posterior(labels):
    alpha, beta, before = 1, 1, Counter(labels[:1])
    for label in labels[1:]:
        is_hit = label == max(sorted(before), key=before.get)
        alpha, beta = alpha + is_hit, beta + (not is_hit)
        before[label] += 1
    return alpha / (alpha + beta), alpha * beta / (alpha + beta) ** 2 / (alpha + beta + 1)
