"""Packets in, one ordered stream of flow records out."""
