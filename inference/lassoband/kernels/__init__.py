"""Compiled inner loops. A kernel calls only those in its own folder and in this one."""
