"""A tree in the forms that people read. Each works on the `Tree` of any learner."""
