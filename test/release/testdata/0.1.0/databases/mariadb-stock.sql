SET foreign_key_checks = 0;
CREATE TABLE `moves` (
  `part` int(11) DEFAULT NULL,
  `amount` bigint(20) unsigned DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO moves VALUES ('1', '10');
INSERT INTO moves VALUES ('2', '20');
INSERT INTO moves VALUES ('2', '30');
CREATE TABLE `parts` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `name` varchar(40) NOT NULL,
  `size` enum('s','m') NOT NULL,
  `price` decimal(8,2) DEFAULT NULL,
  `code` varbinary(4) DEFAULT NULL,
  `made` date NOT NULL DEFAULT '2025-03-04',
  `note` varchar(20) NOT NULL DEFAULT 'none',
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO parts VALUES ('2', 'nut', 'm', '1.25', NULL, '2025-03-04', 'none');
INSERT INTO parts VALUES ('3', 'Öse ☃', 'm', '12.75', x'80', '2025-03-04', '');
SET foreign_key_checks = 1