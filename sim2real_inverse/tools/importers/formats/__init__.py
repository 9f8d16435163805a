"""The formats that `import` knows."""
