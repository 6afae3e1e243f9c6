"""The scores of predictions, as the command, the service and Spark report them."""
