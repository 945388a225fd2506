"""Games of finite size: drawing them, and solving them."""
