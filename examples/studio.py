"""The graphs that `langgraph dev` opens, as langgraph.json names them."""

from ftarm.graphs import for_studio, load

grounded = for_studio(load())
ft_arm = for_studio(load(mode="ft-arm"))
