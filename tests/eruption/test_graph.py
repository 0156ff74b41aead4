import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapilli.core.eruption.graph import (
    adjacency,
    association_strength,
    h_function,
    maximally_regular_graph,
    prune,
)


def test_table_1_and_h_of_the_paper(real_data):
    table = pd.read_csv(real_data / "etna" / "graph_table1.csv")
    number = {name: index for index, name in enumerate(table.variable)}
    edges = pd.read_csv(real_data / "etna" / "graph_edges.csv")
    linked = adjacency(28, [(number[a], number[b]) for a, b in zip(edges.a, edges.b, strict=True)])
    assert association_strength(linked) == pytest.approx(table.association_strength, abs=0.0051)
    assert prune(linked)[1].tolist() == table.centrality.tolist()
    assert linked.sum(axis=1).tolist() == table.degree.tolist()
    assert round(h_function(linked), 2) == 0.45


def test_a_chain_by_hand():
    chain = adjacency(5, [(0, 1), (1, 2), (2, 3), (3, 4)])
    gradients, centrality = prune(chain)
    assert (gradients, centrality.tolist()) == ([1, 1], [1, 2, 2, 2, 1])
    assert h_function(chain) == (5 / 2 - 1) / 4


@given(st.integers(2, 12), st.integers(0, 1000))
def test_the_tree_is_networkx_s_and_the_added_links_maximise_h(count, seed):
    distance = np.random.default_rng(seed).random((count, count))
    distance += distance.T
    graph = maximally_regular_graph(distance)
    assert set(graph.tree) == set(nx.minimum_spanning_tree(nx.from_numpy_array(distance)).edges)
    assert h_function(graph.linked) == max(graph.h_curve)
    assert all(distance[link] < distance[graph.tree[-1]] for link in graph.added)


def test_the_command_exports_graphml_and_draws_names_as_text(lapilli, tmp_path, volcano, write_files):
    columns, erupting = volcano(100, 0)
    columns |= {"[red]<a>&": columns["gas"] ** 2, "flat": np.ones(100)}
    outcome = lapilli("eruption", "graph", write_files(tmp_path, columns, erupting)[0], "--out", "run")
    graph = nx.read_graphml(tmp_path / "run" / "graph.graphml")
    assert set(graph) == {"quakes", "tilt", "gas", "[red]<a>&"}
    assert dict(graph.degree) == nx.get_node_attributes(graph, "degree")
    assert sum(nx.get_edge_attributes(graph, "in_tree").values()) == 3
    assert "[red]<a>&" in outcome.out and "flat, which never change" in outcome.err
