"""Between a network and the program around it: its loops, its threads and asyncio."""
