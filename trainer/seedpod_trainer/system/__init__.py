"""What any part of the trainer needs from its process: stop requests, standard streams and the user's plug-ins."""
