SET foreign_key_checks = 0;
CREATE TABLE `drafts` (
  `id` int(11) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO drafts VALUES ('1');
CREATE TABLE `orders` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `total` decimal(8,2) DEFAULT NULL,
  `placed` date NOT NULL DEFAULT '2025-03-04',
  `code` longblob DEFAULT NULL,
  `terms` longtext DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO orders VALUES ('1', '12.25', '2025-03-04', x'00FF', 'tttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt');
INSERT INTO orders VALUES ('2', NULL, '2025-03-04', NULL, '');
INSERT INTO orders VALUES ('3', '-5.75', '2025-03-04', x'80', 'Öse ☃');
CREATE TABLE `strait_applied` (
  `group_name` varchar(64) NOT NULL,
  `trail_id` varchar(64) NOT NULL,
  `connection` bigint(20) unsigned NOT NULL,
  PRIMARY KEY (`group_name`,`trail_id`,`connection`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC COMMENT='Kept by Strait: always empty; a change to it tells Extract that the transaction is a Replicat''s';
CREATE TABLE `strait_checkpoint` (
  `group_name` varchar(64) NOT NULL,
  `trail_id` varchar(64) NOT NULL,
  `format` int(11) NOT NULL,
  `epoch` bigint(20) NOT NULL DEFAULT 0,
  `serial` bigint(20) unsigned NOT NULL DEFAULT 0,
  `csn` longtext NOT NULL,
  `source_time` datetime(6) NOT NULL DEFAULT '1970-01-01 00:00:00.000000',
  `seqno` bigint(20) NOT NULL DEFAULT 0,
  `rba` bigint(20) NOT NULL DEFAULT 0,
  `records_beyond` bigint(20) NOT NULL DEFAULT 0,
  `skip` longtext NOT NULL,
  `updated_at` datetime(6) NOT NULL,
  PRIMARY KEY (`group_name`,`trail_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC COMMENT='Kept by Strait: the last transaction that each Replicat has applied';
INSERT INTO strait_checkpoint VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', '1', '1', '23', '0/1DA0ED8', '2026-12-31 11:03:12.122963', '0', '9524', '0', '{}', '2026-12-31 11:03:12.131854');
CREATE TABLE `strait_checkpoint_intents` (
  `group_name` varchar(64) NOT NULL,
  `trail_id` varchar(64) NOT NULL,
  `serial` bigint(20) unsigned NOT NULL,
  `records_beyond` bigint(20) NOT NULL,
  `step` varchar(64) NOT NULL,
  `intent` longtext NOT NULL,
  `done` tinyint(1) NOT NULL,
  PRIMARY KEY (`group_name`,`trail_id`,`serial`,`records_beyond`,`step`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC COMMENT='Kept by Strait: the steps of a schema change that is under way';
CREATE TABLE `strait_checkpoint_loaded` (
  `group_name` varchar(64) NOT NULL,
  `trail_id` varchar(64) NOT NULL,
  `table_schema` varchar(64) NOT NULL,
  `table_name` varchar(64) NOT NULL,
  `mapped_as` text NOT NULL,
  `loaded` tinyint(1) NOT NULL DEFAULT 0,
  PRIMARY KEY (`group_name`,`trail_id`,`table_schema`,`table_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC COMMENT='Kept by Strait: each Replicat''s tables, and whether all their rows came from it, so that a load may empty them';
INSERT INTO strait_checkpoint_loaded VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', '', '32d3b9f5f31fc9be7a3100dca6d1192fe06c7d88084095f4ab986c4c46ca985a', 'load of "shop"."drafts" from "public"."drafts"', '0');
INSERT INTO strait_checkpoint_loaded VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', '', '39c1a85bb645727286b1fa9099ce42bd8a0d03743e1579e4c5e22cc1fe4b760f', 'load of "shop"."orders" from "public"."orders"', '0');
INSERT INTO strait_checkpoint_loaded VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', '', 'c33970f5fb564c53a42f433928f00e379be66e27022fa09a9adc9d788b2d69b5', 'load of "shop"."visits" from "public"."visits"', '0');
INSERT INTO strait_checkpoint_loaded VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', 'shop', 'drafts', 'shop.drafts', '1');
INSERT INTO strait_checkpoint_loaded VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', 'shop', 'orders', 'shop.orders', '1');
INSERT INTO strait_checkpoint_loaded VALUES ('REPMY', 'R4OR4VEKTAXID5JFFQTXAMQIHQ', 'shop', 'visits', 'shop.visits', '1');
CREATE TABLE `strait_checkpoint_pending` (
  `group_name` varchar(64) NOT NULL,
  `trail_id` varchar(64) NOT NULL,
  `table_schema` varchar(64) NOT NULL,
  `table_name` varchar(64) NOT NULL,
  `additions` longtext NOT NULL,
  `has_rows` tinyint(1) NOT NULL DEFAULT 0,
  PRIMARY KEY (`group_name`,`trail_id`,`table_schema`,`table_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC COMMENT='Kept by Strait: indexes and foreign keys that wait for the end of a load';
CREATE TABLE `visits` (
  `page` varchar(20) DEFAULT NULL,
  `hits` int(11) DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO visits VALUES ('home', '1');
INSERT INTO visits VALUES ('home', '1');
INSERT INTO visits VALUES ('cart', '2');
SET foreign_key_checks = 1