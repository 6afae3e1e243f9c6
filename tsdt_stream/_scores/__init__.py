"""The scores of answers, whoever gave them."""
