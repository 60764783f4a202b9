"""Random operations on real projects, judged by the projects' own tests."""
